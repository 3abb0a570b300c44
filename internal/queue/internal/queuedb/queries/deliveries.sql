-- The column ticket holds the id of a delivery's lease, or 0 if no job has the delivery.

-- name: InsertDeliveries :exec
-- The lanes are locked, so positions are drawn in the order in which transactions commit.
INSERT INTO redial.deliveries (id, webhook_id, event_id, event_type, trigger, replay_id, ordering_key, position, stage, ticket, next_attempt_at, created_at)
SELECT v.id, v.webhook_id, v.event_id, v.event_type, v.trigger, v.replay_id, v.ordering_key,
       CASE WHEN v.ordering_key = '' THEN 0 ELSE nextval('redial.positions') END,
       v.stage, v.lease_id, @now::timestamptz, @now::timestamptz
FROM (
    SELECT unnest(@id::text[]) AS id,
           unnest(@webhook_id::text[]) AS webhook_id,
           unnest(@event_id::text[]) AS event_id,
           unnest(@event_type::text[]) AS event_type,
           unnest(@trigger::text[]) AS trigger,
           unnest(@replay_id::text[]) AS replay_id,
           unnest(@ordering_key::text[]) AS ordering_key,
           unnest(@stage::text[]) AS stage,
           unnest(@lease_id::bigint[]) AS lease_id
) v;

-- name: ApplyTransitions :many
-- Changes each delivery that is still as its caller saw it. Returns the positions in the
-- arrays, from 1, of the transitions that it made.
UPDATE redial.deliveries d
SET stage = v.stage, status = v.status, end_reason = v.end_reason, attempt_count = v.attempt_count, ticket = v.lease_id,
    next_attempt_at = CASE WHEN v.status = 'pending' THEN v.next_attempt_at END,
    finished_at = CASE WHEN v.status <> 'pending' THEN @now::timestamptz END,
    occurred_at = CASE WHEN v.status = 'pending' THEN coalesce(d.occurred_at, (
        SELECT e.occurred_at FROM redial.events e WHERE e.id BETWEEN d.event_id AND d.event_id ORDER BY e.id LIMIT 1
    )) END
FROM (
    SELECT generate_subscripts(@id::text[], 1) AS position,
           unnest(@id::text[]) AS id,
           unnest(@seen_stage::text[]) AS seen_stage,
           unnest(@seen_lease_id::bigint[]) AS seen_lease_id,
           unnest(@seen_attempt_count::integer[]) AS seen_attempt_count,
           unnest(@stage::text[]) AS stage,
           unnest(@lease_id::bigint[]) AS lease_id,
           unnest(@status::text[]) AS status,
           unnest(@end_reason::text[]) AS end_reason,
           unnest(@attempt_count::integer[]) AS attempt_count,
           unnest(@next_attempt_at::timestamptz[]) AS next_attempt_at
) v
WHERE d.ctid = (SELECT seen.ctid FROM redial.deliveries seen WHERE seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1)
  AND (d.stage, d.ticket, d.attempt_count) IS NOT DISTINCT FROM (v.seen_stage, v.seen_lease_id, v.seen_attempt_count)
RETURNING v.position::integer AS position;

-- name: ListSuperseded :many
-- The deliveries that an acknowledgement has made needless, among those of the given pairs
-- of event and webhook. A resend is wanted all the same.
SELECT d.*
FROM (SELECT unnest(@event_id::text[]) AS event_id, unnest(@webhook_id::text[]) AS webhook_id) v
JOIN redial.deliveries d ON (d.event_id, d.webhook_id) BETWEEN (v.event_id, v.webhook_id) AND (v.event_id, v.webhook_id)
WHERE d.stage NOT IN ('admitted', 'finished') AND d.trigger <> 'resend' AND (
    SELECT bool_or(other.status = 'delivered') FROM redial.deliveries other
    WHERE (other.event_id, other.webhook_id) BETWEEN (d.event_id, d.webhook_id) AND (d.event_id, d.webhook_id)
);

-- name: ListWaiting :many
-- The first of each lane's waiting deliveries, one for each slot: live before replayed, and
-- the longest due first.
SELECT head.id, head.webhook_id, head.event_id, head.trigger, head.next_attempt_at, EXISTS (
    SELECT FROM redial.deliveries other
    WHERE (other.event_id, other.webhook_id) BETWEEN (head.event_id, head.webhook_id) AND (head.event_id, head.webhook_id)
      AND other.stage = 'admitted'
    OFFSET 0
) AS event_in_flight,
(SELECT octet_length(e.data) FROM redial.events e WHERE e.id BETWEEN head.event_id AND head.event_id ORDER BY e.id LIMIT 1)::integer AS size
FROM (
    SELECT unnest(@webhook_id::text[]) AS webhook_id, unnest(@slots::integer[]) AS slots,
           unnest(@front::timestamptz[]) AS front, unnest(@front_id::text[]) AS front_id,
           unnest(@replay_front::timestamptz[]) AS replay_front, unnest(@replay_front_id::text[]) AS replay_front_id
) v,
LATERAL (
    (
        SELECT d.id, d.webhook_id, d.event_id, d.trigger, d.next_attempt_at FROM redial.deliveries d
        WHERE d.webhook_id = v.webhook_id AND d.stage = 'waiting'
          AND ((d.trigger = 'replay'), d.next_attempt_at, d.id) >= (false, v.front, v.front_id)
          AND (d.trigger = 'replay') < true
        ORDER BY d.trigger = 'replay', d.next_attempt_at, d.id
        LIMIT v.slots
    ) UNION ALL (
        SELECT d.id, d.webhook_id, d.event_id, d.trigger, d.next_attempt_at FROM redial.deliveries d
        WHERE d.webhook_id = v.webhook_id AND d.stage = 'waiting'
          AND ((d.trigger = 'replay'), d.next_attempt_at, d.id) >= (true, v.replay_front, v.replay_front_id)
        ORDER BY d.trigger = 'replay', d.next_attempt_at, d.id
        LIMIT v.slots
    )
    LIMIT v.slots
) head;

-- name: ListNextInOrder :many
-- The blocked deliveries whose turn has come, given the ones that may have just ended. The
-- search starts at their position, and so never reads the key's earlier, dead entries.
SELECT next.id, next.webhook_id, next.event_id, next.trigger, next.next_attempt_at, EXISTS (
    SELECT FROM redial.deliveries other
    WHERE (other.event_id, other.webhook_id) BETWEEN (next.event_id, next.webhook_id) AND (next.event_id, next.webhook_id)
      AND other.stage = 'admitted'
    OFFSET 0
) AS event_in_flight,
(SELECT octet_length(e.data) FROM redial.events e WHERE e.id BETWEEN next.event_id AND next.event_id ORDER BY e.id LIMIT 1)::integer AS size
FROM (SELECT unnest(@ended_ids::text[]) AS id) v,
LATERAL (SELECT e.webhook_id, e.ordering_key, e.position FROM redial.deliveries e WHERE e.id BETWEEN v.id AND v.id ORDER BY e.id LIMIT 1) ended,
LATERAL (
    SELECT d.id, d.webhook_id, d.event_id, d.trigger, d.next_attempt_at, d.stage FROM redial.deliveries d
    WHERE d.webhook_id = ended.webhook_id AND d.ordering_key = ended.ordering_key AND d.position >= ended.position
      AND d.ordering_key <> '' AND d.finished_at IS NULL
    ORDER BY d.position
    LIMIT 1
) next
WHERE next.stage = 'blocked';

-- name: ListTakenKeys :many
-- Those of the ordering keys that have an unfinished delivery.
SELECT v.webhook_id::text AS webhook_id, v.ordering_key::text AS ordering_key
FROM (SELECT unnest(@webhook_id::text[]) AS webhook_id, unnest(@ordering_key::text[]) AS ordering_key) v
WHERE (
    SELECT true FROM redial.deliveries d
    WHERE d.webhook_id = v.webhook_id AND d.ordering_key = v.ordering_key AND d.ordering_key <> '' AND d.finished_at IS NULL
      AND (SELECT l.pending > 0 FROM redial.lanes l WHERE l.webhook_id = v.webhook_id)
    ORDER BY d.position DESC
    LIMIT 1
);

-- name: ListEventsInFlight :many
-- Those of the pairs of event and webhook that have an attempt under way.
SELECT d.event_id, d.webhook_id
FROM (SELECT unnest(@event_id::text[]) AS event_id, unnest(@webhook_id::text[]) AS webhook_id) v
JOIN redial.deliveries d ON (d.event_id, d.webhook_id) BETWEEN (v.event_id, v.webhook_id) AND (v.event_id, v.webhook_id)
WHERE d.stage = 'admitted';

-- name: AdvanceDeliveries :exec
-- Moves blocked and waiting deliveries on. Their lanes are locked, so they are as they were read.
UPDATE redial.deliveries d
SET stage = v.stage, ticket = v.lease_id
FROM (SELECT unnest(@id::text[]) AS id, unnest(@stage::text[]) AS stage, unnest(@lease_id::bigint[]) AS lease_id) v
WHERE d.ctid = (SELECT seen.ctid FROM redial.deliveries seen WHERE seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1);

-- name: LoadClaims :many
-- What jobs need to know of the deliveries under their leases. Only an admitted one needs
-- the data, and large data is left out, to be fetched once there is memory for it.
SELECT sqlc.embed(d), e.occurred_at, e.ordering_key, e.trace_parent, e.withdrawn, octet_length(e.data)::integer AS size,
       (CASE WHEN d.stage = 'admitted' AND octet_length(e.data) <= @max_bytes::integer THEN e.data END)::bytea AS data,
       l.organization_id, l.status, l.epoch, l.resumed_at,
       (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = l.organization_id) AS revision,
       (d.trigger <> 'resend' AND (
           SELECT bool_or(other.status = 'delivered') FROM redial.deliveries other
           WHERE (other.event_id, other.webhook_id) BETWEEN (d.event_id, d.webhook_id) AND (d.event_id, d.webhook_id)
       ))::boolean AS acknowledged,
       (d.replay_id <> '' AND (SELECT r.status FROM redial.replays r WHERE r.id = d.replay_id) IS DISTINCT FROM 'running')::boolean AS replay_cancelled
FROM redial.deliveries d,
-- LIMIT keeps these lookups for each delivery, however small the tables were when planned.
LATERAL (SELECT * FROM redial.events ev WHERE ev.id BETWEEN d.event_id AND d.event_id ORDER BY ev.id LIMIT 1) e,
LATERAL (SELECT * FROM redial.lanes la WHERE la.webhook_id = d.webhook_id LIMIT 1) l
WHERE d.ticket = ANY(@lease_ids::bigint[]) AND d.ticket <> 0;

-- name: ListNeedlesslyBlocked :many
-- Finds none unless the webhook has ceased to be ordered.
SELECT d.* FROM redial.deliveries d
WHERE d.webhook_id = @webhook_id AND d.stage = 'blocked' AND NOT (SELECT w.ordered FROM redial.webhooks w WHERE w.id = @webhook_id)
ORDER BY d.position
LIMIT @max_rows;

-- name: ListQueuedBefore :many
-- The waiting and blocked deliveries whose ids are below a bound.
SELECT d.* FROM redial.deliveries d
WHERE d.webhook_id = @webhook_id AND d.status = 'pending' AND d.id < @before AND d.stage IN ('waiting', 'blocked')
ORDER BY d.id
LIMIT @max_rows;

-- name: ListRetriesOfOldEvents :many
-- The retries that are due, of events that occurred before a time.
SELECT d.* FROM redial.deliveries d
WHERE d.webhook_id = @webhook_id AND d.stage = 'waiting' AND d.attempt_count > 0
  AND coalesce(d.occurred_at, '-infinity') < @occurred_before::timestamptz
  AND (SELECT e.occurred_at FROM redial.events e WHERE e.id BETWEEN d.event_id AND d.event_id ORDER BY e.id LIMIT 1) < @occurred_before::timestamptz
ORDER BY coalesce(d.occurred_at, '-infinity')
LIMIT @max_rows;

-- name: MarkDeliveriesErased :exec
-- The trigger erase_delivery does the rest.
UPDATE redial.deliveries d SET erased = true
FROM (SELECT unnest(@ids::text[]) AS id) v
WHERE d.ctid = (SELECT seen.ctid FROM redial.deliveries seen WHERE seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1);
