-- Statistics lag far behind a queue, so the planner may believe that no delivery
-- is pending when a million are. The queries that look for one event's deliveries
-- therefore never compare status in their WHERE, which would offer it the index
-- on (webhook_id, status).

-- name: InsertDeliveries :exec
INSERT INTO redial.deliveries (id, webhook_id, event_id, event_type, ordering_key, stage, position, trigger, replay_id, next_attempt_at, created_at)
SELECT v.id, v.webhook_id, v.event_id, v.event_type, v.ordering_key,
       CASE WHEN v.ordering_key = '' THEN 'waiting' ELSE 'blocked' END,
       CASE WHEN v.ordering_key = '' THEN 0 ELSE nextval('redial.positions') END,
       @trigger::text, @replay_id::text, @now::timestamptz, @now::timestamptz
FROM (
    SELECT unnest(@id::text[]) AS id, unnest(@webhook_id::text[]) AS webhook_id, unnest(@event_id::text[]) AS event_id,
           unnest(@event_type::text[]) AS event_type, unnest(@ordering_key::text[]) AS ordering_key
) v;

-- name: DeleteDeliveries :exec
DELETE FROM redial.deliveries WHERE id = ANY(@ids::text[]);

-- name: UnblockDeliveries :many
-- Lets the first unfinished delivery of each of these keys go, if it is blocked.
UPDATE redial.deliveries
SET stage = 'waiting'
WHERE id = ANY(ARRAY(
    SELECT (
        SELECT CASE WHEN d.stage = 'blocked' THEN d.id END FROM redial.deliveries d
        WHERE d.webhook_id = v.webhook_id AND d.ordering_key = v.ordering_key AND d.ordering_key <> '' AND d.finished_at IS NULL
        ORDER BY d.position
        LIMIT 1
    )
    FROM (SELECT unnest(@webhook_id::text[]) AS webhook_id, unnest(@ordering_key::text[]) AS ordering_key) v
))
RETURNING webhook_id, next_attempt_at;

-- name: AdmitDeliveries :many
-- Gives each webhook's free slots to its waiting deliveries: live before replayed, and
-- the longest due first. The first of them get the spare tickets, and the rest new ones.
-- The lanes are locked, so no row moves between being found and being changed.
WITH next AS MATERIALIZED (
    SELECT ARRAY(
        SELECT head.ctid
        FROM (SELECT unnest(@webhook_id::text[]) AS webhook_id, unnest(@slots::integer[]) AS slots, unnest(@front::timestamptz[]) AS front) lane,
        LATERAL (
            SELECT d.ctid FROM redial.deliveries d
            WHERE d.webhook_id = lane.webhook_id AND d.stage = 'waiting' AND (d.trigger = 'replay', d.next_attempt_at) >= (false, lane.front)
            ORDER BY d.trigger = 'replay', d.next_attempt_at, d.id
            LIMIT lane.slots
        ) head
    ) AS places
)
UPDATE redial.deliveries
SET stage = 'admitted', ticket = coalesce(
    (@spare_tickets::bigint[])[array_position((SELECT places[1:cardinality(@spare_tickets::bigint[])] FROM next), ctid)],
    nextval('redial.tickets')
)
WHERE ctid = ANY((SELECT places FROM next)::tid[])
RETURNING webhook_id, ticket, next_attempt_at;

-- name: LoadDeliveries :many
-- What jobs need to know of the deliveries that they have. Only one with a slot needs the data,
-- and large data is left out, to be fetched once for all of its event's deliveries.
SELECT sqlc.embed(d), e.occurred_at, e.trace_parent, e.withdrawn,
       (CASE WHEN d.stage = 'admitted' AND octet_length(e.data) <= 16384 THEN e.data END)::bytea AS data,
       ((d.attempt_count > 0 OR d.trigger = 'replay') AND (
           SELECT bool_or(other.status = 'delivered') FROM redial.deliveries other
           WHERE other.event_id = d.event_id AND other.webhook_id = d.webhook_id
       ))::boolean AS acknowledged,
       (d.replay_id <> '' AND (SELECT r.status FROM redial.replays r WHERE r.id = d.replay_id) IS DISTINCT FROM 'running')::boolean AS replay_cancelled
FROM redial.deliveries d,
-- LIMIT keeps this a lookup for each delivery, however small the table was when planned.
LATERAL (SELECT ev.occurred_at, ev.trace_parent, ev.withdrawn, ev.data FROM redial.events ev WHERE ev.id = d.event_id LIMIT 1) e
WHERE d.ticket = ANY(@tickets::bigint[]) AND d.ticket <> 0;

-- name: MoveDeliveries :many
-- The fence: a delivery moves only if it is still where the mover saw it. Returns
-- the positions, from 1, of the moves that were made, and the new tickets of retries.
UPDATE redial.deliveries d
SET stage = v.stage, status = v.status, end_reason = v.end_reason, attempt_count = v.attempt_count,
    ticket = CASE WHEN v.stage = 'snoozed' THEN nextval('redial.tickets') ELSE 0 END,
    next_attempt_at = CASE WHEN v.status = 'pending' THEN v.next_attempt_at END,
    finished_at = CASE WHEN v.status <> 'pending' THEN @now::timestamptz END
FROM (
    SELECT generate_subscripts(@id::text[], 1) AS position,
           unnest(@id::text[]) AS id,
           unnest(@seen_stage::text[]) AS seen_stage,
           unnest(@seen_ticket::bigint[]) AS seen_ticket,
           unnest(@seen_attempt_count::integer[]) AS seen_attempt_count,
           unnest(@stage::text[]) AS stage,
           unnest(@status::text[]) AS status,
           unnest(@end_reason::text[]) AS end_reason,
           unnest(@attempt_count::integer[]) AS attempt_count,
           unnest(@next_attempt_at::timestamptz[]) AS next_attempt_at
) v
WHERE d.id = v.id AND d.id = ANY(@id::text[])
  AND d.stage = v.seen_stage AND d.ticket = v.seen_ticket AND d.attempt_count = v.seen_attempt_count
RETURNING v.position::integer AS position, d.ticket;

-- name: ListUnfinishedDeliveries :many
-- Those of the given pairs of event and webhook.
SELECT * FROM redial.deliveries
WHERE id = ANY(ARRAY(
    SELECT unnest(ARRAY(
        SELECT d.id FROM redial.deliveries d
        WHERE d.event_id = v.event_id AND d.webhook_id = v.webhook_id AND d.finished_at IS NULL
    ))
    FROM (SELECT unnest(@event_id::text[]) AS event_id, unnest(@webhook_id::text[]) AS webhook_id) v
));

-- name: ListWaitingInReplay :many
SELECT * FROM redial.deliveries
WHERE webhook_id = @webhook_id AND stage = 'waiting' AND (trigger = 'replay') = true AND replay_id = @replay_id
LIMIT @max_rows;

-- name: ListNeedlesslyBlocked :many
-- Finds none unless the webhook has ceased to be ordered.
SELECT d.* FROM redial.deliveries d
WHERE d.webhook_id = @webhook_id AND d.stage = 'blocked' AND NOT (SELECT w.ordered FROM redial.webhooks w WHERE w.id = @webhook_id)
ORDER BY d.position
LIMIT @max_rows;

-- name: ListHeldTooLong :many
-- The waiting and blocked deliveries that were queued too long ago, or are retries of too old an event.
SELECT d.* FROM redial.deliveries d
WHERE d.webhook_id = @webhook_id AND d.status = 'pending' AND d.stage IN ('waiting', 'blocked')
  AND (d.id < @queued_before OR (
      @limit_age::boolean AND d.attempt_count > 0
      AND (SELECT e.occurred_at FROM redial.events e WHERE e.id = d.event_id) < @occurred_before::timestamptz
  ))
LIMIT @max_rows;
