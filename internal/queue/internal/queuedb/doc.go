// Package queuedb is the queue's own SQL, as sqlc generates it from the queries folder.
//
// These statements keep the plan that they were first given, which may have been made for
// empty tables. Each is therefore written so that only one index can serve it, given the
// planner settings of [Queries.Prepare]. In particular, an event's rows for one webhook are
// found by a range of (event_id, lane) pairs. Two equalities would say the same, but
// would also let the planner pick an index on lane, and read a whole backlog.
// Likewise, an UPDATE finds its rows by ctid or by a range. Joined by an equality on its
// key, the table could be read whole, in the key's order.
package queuedb
