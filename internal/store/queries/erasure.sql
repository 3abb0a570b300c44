-- An erasure also covers the events that have left retention and are not yet swept.

-- name: FindEventsToErase :many
SELECT e.id, e.erased FROM redial.events e WHERE e.id = ANY(@ids::uuid[]) AND e.organization IS NOT DISTINCT FROM @organization::bigint ORDER BY e.id;

-- name: ListTaggedEvents :many
-- It needs no order and no cursor, since an event that has been erased has no tags.
SELECT e.id FROM redial.events e WHERE e.tags @> ARRAY[@tag::text] AND e.organization = @organization LIMIT @max_rows;

-- name: CountTaggedEvents :one
SELECT ((SELECT count(*) FROM redial.events e WHERE e.tags @> ARRAY[@tag::text] AND e.organization = @organization)
      + (SELECT count(*) FROM redial.outbox x WHERE x.tags @> ARRAY[@tag::text] AND x.organization_id = @organization_id))::bigint;

-- name: ListOtherOrganizationsWithTag :many
SELECT o.id FROM redial.organizations o
WHERE o.position = ANY(ARRAY(SELECT DISTINCT e.organization FROM redial.events e WHERE e.tags @> ARRAY[@tag::text])) AND o.id <> @organization_id AND NOT o.deleted
ORDER BY o.id
LIMIT 20;

-- name: DeleteTaggedFromOutbox :execrows
-- Locks rows in the order that TakeFromOutbox does.
DELETE FROM redial.outbox
WHERE ctid = ANY(ARRAY(SELECT x.ctid FROM redial.outbox x WHERE x.tags @> ARRAY[@tag::text] AND x.organization_id = @organization_id ORDER BY x.id FOR UPDATE));

-- name: BlankAnswers :exec
WITH successes AS (
    UPDATE redial.ended_deliveries d SET response_headers = NULL, response_body = '', body_truncated = false, headers_truncated = false
    WHERE d.event_id = ANY(@event_ids::uuid[]) AND (d.response_headers IS NOT NULL OR d.response_body <> '')
)
UPDATE redial.failed_attempts f SET response_headers = NULL, response_body = '', error = '', body_truncated = false, headers_truncated = false
WHERE f.event_id = ANY(@event_ids::uuid[]);

-- name: BlankAnswer :one
-- Reports whether the organization's event has the attempt.
WITH event AS (
    SELECT e.id FROM redial.events e WHERE e.id = @event_id::uuid AND e.organization = @organization::bigint
), success AS (
    UPDATE redial.ended_deliveries d SET response_headers = NULL, response_body = '', body_truncated = false, headers_truncated = false
    WHERE d.event_id = (SELECT event.id FROM event) AND d.attempt_id = @attempt_id::uuid
    RETURNING d.id
), failure AS (
    UPDATE redial.failed_attempts f SET response_headers = NULL, response_body = '', error = '', body_truncated = false, headers_truncated = false
    WHERE f.event_id = (SELECT event.id FROM event) AND f.id = @attempt_id::uuid
    RETURNING f.id
)
SELECT (EXISTS (SELECT FROM success) OR EXISTS (SELECT FROM failure))::boolean;

-- name: ForgetCopiedExamples :many
-- Resets the catalog's examples that are, byte for byte, the data of one of these events.
UPDATE redial.event_types t SET example = '{}'
FROM redial.events e
WHERE e.id = ANY(@event_ids::uuid[]) AND t.name = e.type AND substr(sha256(t.example), 1, 16) = substr(e.digest, 1, 16) AND t.example <> '{}'
RETURNING t.name;

-- name: BlankEvents :execrows
-- A repeat of an event that still waits in the outbox goes too, or it would be published anew.
-- Of the filters' verdicts it keeps the codes, and not the errors; see webhook.Verdicts.
WITH repeats AS (
    DELETE FROM redial.outbox x USING redial.events e
    WHERE e.id = ANY(@ids::uuid[]) AND x.idempotency_key <> '' AND x.idempotency_key = e.idempotency_key AND x.organization_id = @organization_id::text
)
UPDATE redial.events
SET erased = true, size = 0, data = '', digest = '', tags = NULL, channels = NULL, problem = '', idempotency_key = '', ordering_key = '', trace_parent = '',
    filter_verdicts = substr(filter_verdicts, 1, position('\xff'::bytea IN filter_verdicts || '\xff'::bytea) - 1)
WHERE id = ANY(@ids::uuid[]) AND NOT erased;
