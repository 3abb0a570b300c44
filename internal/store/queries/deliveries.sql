-- The statements that change deliveries are the queue package's own.
--
-- An event's rows for one webhook are found by a range of (event_id, webhook_id) pairs, here
-- and in other files. Statistics lag far behind a queue, and with two equalities the planner
-- could pick an index on webhook_id, and read a whole backlog.

-- name: ListUnfinishedDeliveries :many
SELECT d.* FROM redial.deliveries d
WHERE d.id = ANY(ARRAY(
    SELECT unnest(ARRAY(
        SELECT p.id FROM redial.deliveries p
        WHERE (p.event_id, p.webhook_id) BETWEEN (e.id, sqlc.arg(webhook_id)::text) AND (e.id, sqlc.arg(webhook_id)::text) AND p.finished_at IS NULL
    ))
    FROM (SELECT unnest(@event_ids::text[]) AS id) e
));

-- name: ListWaitingInReplay :many
SELECT * FROM redial.deliveries
WHERE webhook_id = @webhook_id AND stage = 'waiting' AND (trigger = 'replay') = true AND replay_id = @replay_id
LIMIT @max_rows;
