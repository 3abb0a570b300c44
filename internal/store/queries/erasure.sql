-- An erasure also covers the events that have left retention and are not yet swept.

-- name: FindEventsToErase :many
SELECT e.id, e.erased FROM redial.events e WHERE e.id = ANY(@ids::text[]) AND e.organization_id IS NOT DISTINCT FROM @organization_id::text ORDER BY e.id;

-- name: ListTaggedEvents :many
-- It needs no order and no cursor, since an event that has been erased has no tags.
SELECT e.id FROM redial.events e WHERE e.tags @> ARRAY[@tag::text] AND e.tags <> '{}' AND e.organization_id = @organization_id LIMIT @max_rows;

-- name: CountTaggedEvents :one
SELECT ((SELECT count(*) FROM redial.events e WHERE e.tags @> ARRAY[@tag::text] AND e.tags <> '{}' AND e.organization_id = @organization_id)
      + (SELECT count(*) FROM redial.outbox x WHERE x.tags @> ARRAY[@tag::text] AND x.organization_id = @organization_id))::bigint;

-- name: DeleteTaggedFromOutbox :execrows
-- Locks rows in the order that TakeFromOutbox does.
DELETE FROM redial.outbox
WHERE id = ANY(ARRAY(SELECT x.id FROM redial.outbox x WHERE x.tags @> ARRAY[@tag::text] AND x.organization_id = @organization_id ORDER BY x.id FOR UPDATE));

-- name: WithdrawEventsToErase :exec
-- FOR UPDATE waits for PinEvents. So any delivery that is added later finds its event withdrawn.
UPDATE redial.events SET withdrawn = true
WHERE id = ANY(ARRAY(SELECT e.id FROM redial.events e WHERE e.id = ANY(@ids::text[]) ORDER BY e.id FOR UPDATE));

-- name: ListDeliveriesToErase :many
SELECT d.* FROM redial.deliveries d WHERE d.event_id = ANY(@event_ids::text[]) AND NOT d.erased ORDER BY d.event_id LIMIT @max_rows;

-- name: ForgetCopiedExamples :many
-- Resets the catalog's examples that are, byte for byte, the data of one of these events.
UPDATE redial.event_types t SET example = '{}'
FROM redial.events e
WHERE e.id = ANY(@event_ids::text[]) AND t.name = e.type AND t.example = e.data AND t.example <> '{}'
RETURNING t.name;

-- name: BlankEvents :execrows
-- A repeat of an event that still waits in the outbox goes too, or it would be published anew.
-- Of the filters' verdicts it keeps the codes, and not the errors; see webhook.Verdicts.
WITH repeats AS (
    DELETE FROM redial.outbox x USING redial.events e
    WHERE e.id = ANY(@ids::text[]) AND x.idempotency_key <> '' AND x.idempotency_key = e.idempotency_key AND x.organization_id = e.organization_id
)
UPDATE redial.events
SET erased = true, data = '', tags = '{}', idempotency_key = '', ordering_key = '', trace_parent = '',
    filter_verdicts = substr(filter_verdicts, 1, position('\xff'::bytea IN filter_verdicts || '\xff'::bytea) - 1)
WHERE id = ANY(@ids::text[]) AND NOT erased;
