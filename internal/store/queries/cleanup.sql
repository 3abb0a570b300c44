-- Attempts have no single-column key, so a batch of them is named by its ctids.

-- name: SweepAttempts :execrows
DELETE FROM redial.attempts
WHERE ctid = ANY(ARRAY(
    SELECT old.ctid
    FROM (SELECT unnest(@organization_id::text[]) AS id, unnest(@before::text[]) AS before) o,
    LATERAL (SELECT w.id FROM redial.webhooks w WHERE w.organization_id = o.id OFFSET 0) hook,
    (VALUES ('delivered'), ('failed')) AS wanted (status),
    LATERAL (
        SELECT a.ctid FROM redial.attempts a
        WHERE a.webhook_id = hook.id AND a.status = wanted.status AND a.id < o.before
        ORDER BY a.id
        LIMIT @max_rows
    ) old
    LIMIT @max_rows
));

-- name: LockEventsToSweep :many
-- Passes over the events that PinEvents has locked.
SELECT old.id
FROM (SELECT unnest(@organization_id::text[]) AS id, unnest(@kept_since::timestamptz[]) AS kept_since) o,
LATERAL (
    SELECT e.id FROM redial.events e
    WHERE e.organization_id = o.id AND e.kept_from < o.kept_since
    ORDER BY e.kept_from
    LIMIT @max_rows
    FOR UPDATE SKIP LOCKED
) old
LIMIT @max_rows;

-- name: SweepEvents :exec
-- Deletes those of the locked events that no delivery keeps, with their deliveries.
-- A finished delivery stays as long as its event, unlisted, because it may be the
-- only proof that the event was acknowledged.
WITH expired AS (
    DELETE FROM redial.events e
    WHERE e.id = ANY(@ids::text[])
      AND redial.deliveries_ended_at(e.id)
          < sqlc.arg(now)::timestamptz - (SELECT o.retention FROM redial.organizations o WHERE o.id = e.organization_id)
    RETURNING e.id
)
DELETE FROM redial.deliveries d WHERE d.event_id = ANY(ARRAY(SELECT x.id FROM expired x));

-- name: PostponeEvents :exec
-- Puts off the next look at those of the locked events that are left.
UPDATE redial.events
SET kept_from = greatest(kept_from, least(redial.deliveries_ended_at(id), @now::timestamptz))
WHERE id = ANY(@ids::text[]);

-- name: SweepReplays :exec
-- A replay outlives a short retention by a day, so that its request id still holds.
DELETE FROM redial.replays r
USING redial.webhooks w, redial.organizations o
WHERE w.id = r.webhook_id AND o.id = w.organization_id AND o.id = ANY(@organization_ids::text[])
  AND r.status NOT IN ('queued', 'running')
  AND r.created_at < sqlc.arg(now)::timestamptz - greatest(o.retention, '24 hours');

-- name: SweepPauses :exec
DELETE FROM redial.pauses p
USING redial.webhooks w, redial.organizations o
WHERE w.id = p.webhook_id AND o.id = w.organization_id AND o.id = ANY(@organization_ids::text[])
  AND p.until < sqlc.arg(now)::timestamptz - o.retention;

-- name: SweepHours :execrows
DELETE FROM redial.attempt_hours
WHERE ctid = ANY(ARRAY(
    SELECT old.ctid
    FROM (SELECT unnest(@organization_id::text[]) AS id, unnest(@kept_since::timestamptz[]) AS kept_since) o,
    LATERAL (SELECT w.id FROM redial.webhooks w WHERE w.organization_id = o.id OFFSET 0) hook,
    LATERAL (SELECT h.ctid FROM redial.attempt_hours h WHERE h.webhook_id = hook.id AND h.start < o.kept_since - interval '1 hour' OFFSET 0) old
    LIMIT @max_rows
));

-- name: SweepTokens :execrows
DELETE FROM redial.tokens WHERE id = ANY(ARRAY(SELECT t.id FROM redial.tokens t WHERE t.expires_at < @now::timestamptz LIMIT @max_rows));

-- name: EraseHours :one
WITH erased AS (
    DELETE FROM redial.attempt_hours
    WHERE ctid = ANY(ARRAY(SELECT h.ctid FROM redial.attempt_hours h WHERE h.webhook_id = ANY(@webhook_ids::text[]) LIMIT @max_rows))
)
SELECT EXISTS (SELECT FROM redial.attempt_hours WHERE webhook_id = ANY(@webhook_ids::text[])) AS found;

-- name: EraseAttempts :one
WITH erased AS (
    DELETE FROM redial.attempts
    WHERE ctid = ANY(ARRAY(SELECT a.ctid FROM redial.attempts a WHERE a.webhook_id = ANY(@webhook_ids::text[]) LIMIT @max_rows))
)
SELECT EXISTS (SELECT FROM redial.attempts WHERE webhook_id = ANY(@webhook_ids::text[])) AS found;

-- name: EraseDeliveries :one
WITH erased AS (
    DELETE FROM redial.deliveries
    WHERE id = ANY(ARRAY(SELECT d.id FROM redial.deliveries d WHERE d.webhook_id = ANY(@webhook_ids::text[]) LIMIT @max_rows))
)
SELECT EXISTS (SELECT FROM redial.deliveries WHERE webhook_id = ANY(@webhook_ids::text[])) AS found;

-- name: EraseEvents :one
-- The id may have been taken again by the time that a job runs twice.
WITH erased AS (
    DELETE FROM redial.events
    WHERE id = ANY(ARRAY(SELECT e.id FROM redial.events e WHERE e.organization_id = @organization_id LIMIT @max_rows))
      AND (SELECT o.deleted FROM redial.organizations o WHERE o.id = @organization_id)
)
SELECT EXISTS (
    SELECT FROM redial.events e JOIN redial.organizations o ON o.id = e.organization_id WHERE o.id = @organization_id AND o.deleted
) AS found;

-- name: EraseOrganization :exec
DELETE FROM redial.organizations o
WHERE o.id = @id AND o.deleted AND NOT EXISTS (SELECT FROM redial.events e WHERE e.organization_id = o.id);
