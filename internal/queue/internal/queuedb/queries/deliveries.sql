-- name: InsertDeliveries :exec
-- The lanes are locked, so positions are drawn in the order in which transactions commit.
INSERT INTO redial.queue (id, event_id, due_at, lease_id, position, lane, stage, trigger, event_type, replay_id, ordering_key)
SELECT v.id, v.event_id, @now::timestamptz, v.lease_id,
       CASE WHEN v.ordering_key <> '' AND v.trigger = 'publish' THEN nextval('redial.positions') ELSE v.position END,
       v.lane, v.stage::redial.stage, v.trigger::redial.trigger, v.event_type, v.replay_id, v.ordering_key
FROM (
    SELECT unnest(@id::uuid[]) AS id,
           unnest(@event_id::uuid[]) AS event_id,
           unnest(@lease_id::bigint[]) AS lease_id,
           unnest(@position::bigint[]) AS position,
           unnest(@lane::integer[]) AS lane,
           unnest(@stage::text[]) AS stage,
           unnest(@trigger::text[]) AS trigger,
           unnest(@event_type::text[]) AS event_type,
           unnest(@replay_id::text[]) AS replay_id,
           unnest(@ordering_key::text[]) AS ordering_key
) v;

-- name: EndDeliveries :many
-- Moves each delivery that is still as its caller saw it from the queue to the log, with its
-- successful attempt if it has one. Returns their places in the arrays, from 1.
WITH v AS (
    SELECT generate_subscripts(@id::uuid[], 1) AS place,
           unnest(@id::uuid[]) AS id,
           unnest(@lane::integer[]) AS lane,
           unnest(@seen_stage::text[])::redial.stage AS seen_stage,
           unnest(@seen_lease_id::bigint[]) AS seen_lease_id,
           unnest(@seen_attempt_count::integer[]) AS seen_attempt_count,
           unnest(@status::text[]) AS status,
           unnest(@end_reason::text[]) AS end_reason,
           unnest(@attempt_count::integer[]) AS attempts,
           unnest(@attempt_id::uuid[]) AS attempt_id,
           unnest(@duration_ms::integer[]) AS duration_ms,
           unnest(@status_code::integer[]) AS status_code,
           unnest(@body_truncated::boolean[]) AS body_truncated,
           unnest(@headers_truncated::boolean[]) AS headers_truncated,
           unnest(@url::text[]) AS url,
           unnest(@response_headers::json[]) AS response_headers,
           unnest(@response_body::bytea[]) AS response_body
), ended AS (
    DELETE FROM redial.queue q USING v
    WHERE q.ctid = (
        SELECT seen.ctid FROM redial.queue seen
        WHERE seen.lane = v.lane AND seen.stage = v.seen_stage AND seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1
    ) AND (q.lease_id, q.attempt_count) IS NOT DISTINCT FROM (v.seen_lease_id, v.seen_attempt_count)
    RETURNING q.id, q.event_id, q.lane, q.trigger, q.event_type, q.replay_id, q.position, q.overtaken, q.erased,
              v.place::integer AS place, v.status::redial.status AS status, v.end_reason::text AS end_reason,
              v.attempts::integer AS attempts, v.attempt_id::uuid AS attempt_id, v.duration_ms::integer AS duration_ms,
              v.status_code::integer AS status_code, v.body_truncated::boolean AS body_truncated, v.headers_truncated::boolean AS headers_truncated,
              v.url::text AS url, v.response_headers::json AS response_headers, v.response_body::bytea AS response_body
), logged AS (
    INSERT INTO redial.ended_deliveries (id, event_id, finished_at, lane, status, trigger, attempt_count, attempt_id, duration_ms, status_code,
                                         body_truncated, headers_truncated, event_type, replay_id, end_reason, url, response_headers, response_body)
    SELECT d.id, d.event_id, @now::timestamptz, d.lane, d.status, d.trigger, d.attempts, CASE WHEN d.status = 'delivered' THEN d.attempt_id END,
           d.duration_ms, d.status_code, d.body_truncated AND NOT d.erased, d.headers_truncated AND NOT d.erased, d.event_type, d.replay_id, d.end_reason, d.url,
           CASE WHEN NOT d.erased THEN d.response_headers END, CASE WHEN d.erased THEN '' ELSE d.response_body END
    FROM ended d
)
SELECT e.place::integer AS place, e.position, e.overtaken, e.erased FROM ended e;

-- name: RequeueDeliveries :many
-- Makes each delivery that is still as its caller saw it wait, for a slot or for its retry.
-- One that a recovery has overtaken waits for its turn again.
UPDATE redial.queue q
SET stage = CASE WHEN q.overtaken THEN 'blocked' ELSE v.stage::redial.stage END, overtaken = false, lease_id = 0,
    attempt_count = v.attempt_count, due_at = v.due_at,
    occurred_at = CASE WHEN v.attempt_count > 0 THEN coalesce(q.occurred_at, (
        SELECT e.occurred_at FROM redial.events e WHERE e.id BETWEEN q.event_id AND q.event_id ORDER BY e.id LIMIT 1
    )) END
FROM (
    SELECT generate_subscripts(@id::uuid[], 1) AS place,
           unnest(@id::uuid[]) AS id,
           unnest(@lane::integer[]) AS lane,
           unnest(@seen_stage::text[])::redial.stage AS seen_stage,
           unnest(@seen_lease_id::bigint[]) AS seen_lease_id,
           unnest(@seen_attempt_count::integer[]) AS seen_attempt_count,
           unnest(@stage::text[]) AS stage,
           unnest(@attempt_count::integer[]) AS attempt_count,
           unnest(@due_at::timestamptz[]) AS due_at
) v
WHERE q.ctid = (
    SELECT seen.ctid FROM redial.queue seen
    WHERE seen.lane = v.lane AND seen.stage = v.seen_stage AND seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1
) AND (q.lease_id, q.attempt_count) IS NOT DISTINCT FROM (v.seen_lease_id, v.seen_attempt_count)
RETURNING v.place::integer AS place, q.position, q.stage, q.withdrawn, q.erased;

-- name: AdvanceDeliveries :exec
-- Writes what admission has decided. The lanes are locked, so the deliveries are as they were read.
UPDATE redial.queue q
SET stage = v.stage::redial.stage, lease_id = v.lease_id, overtaken = v.overtaken
FROM (
    SELECT unnest(@id::uuid[]) AS id, unnest(@lane::integer[]) AS lane, unnest(@seen_stage::text[])::redial.stage AS seen_stage,
           unnest(@stage::text[]) AS stage, unnest(@lease_id::bigint[]) AS lease_id, unnest(@overtaken::boolean[]) AS overtaken
) v
WHERE q.ctid = (
    SELECT seen.ctid FROM redial.queue seen
    WHERE seen.lane = v.lane AND seen.stage = v.seen_stage AND seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1
);

-- name: ListPending :many
-- The deliveries of the given pairs of event and lane.
SELECT q.*
FROM (SELECT unnest(@event_id::uuid[]) AS event_id, unnest(@lane::integer[]) AS lane) v,
LATERAL (SELECT * FROM redial.queue d WHERE (d.event_id, d.lane) BETWEEN (v.event_id, v.lane) AND (v.event_id, v.lane) ORDER BY d.event_id OFFSET 0) q;

-- name: ListStage :many
-- A page of a lane's deliveries in one stage, or of those that belong to one replay.
SELECT q.* FROM redial.queue q
WHERE q.lane = ANY(ARRAY[@lane::integer]) AND q.stage = @stage AND q.id > @after AND q.id < @before AND @replay_id::text IN ('', q.replay_id)
ORDER BY q.lane, q.stage, q.id
LIMIT @max_rows;

-- name: ListRetriesOfOldEvents :many
-- The retries that are due, of events that occurred before a time.
SELECT q.* FROM redial.queue q
WHERE q.lane = @lane AND q.stage = 'retrying' AND q.occurred_at < @occurred_before::timestamptz AND q.due_at <= @now::timestamptz
ORDER BY q.occurred_at
LIMIT @max_rows;

-- name: ListToWithdraw :many
-- The deliveries of these events, apart from those that are in flight and already marked.
SELECT q.*
FROM (SELECT unnest(@event_ids::uuid[]) AS id) v,
LATERAL (SELECT * FROM redial.queue d WHERE d.event_id = v.id ORDER BY d.event_id, d.lane OFFSET 0) q
WHERE NOT (q.stage = 'admitted' AND q.withdrawn AND (q.erased OR NOT @erase::boolean)) AND (SELECT true FROM redial.lanes l WHERE l.number = q.lane)
LIMIT @max_rows;

-- name: MarkWithdrawn :exec
-- Marks those of the deliveries that are still in flight.
UPDATE redial.queue q SET withdrawn = true, erased = q.erased OR @erase::boolean
FROM (SELECT unnest(@lane::integer[]) AS lane, unnest(@id::uuid[]) AS id) v
WHERE q.ctid = (SELECT seen.ctid FROM redial.queue seen WHERE seen.lane = v.lane AND seen.stage = 'admitted' AND seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1);
