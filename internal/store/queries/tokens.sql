-- name: InsertToken :execrows
-- Inserts no row if the organization or the webhook does not exist.
INSERT INTO redial.tokens (id, digest, organization_id, webhook_id, name, scope, created_at, expires_at, by_operator)
SELECT @id, @digest, nullif(@organization_id::text, ''), nullif(@webhook_id::text, ''), @name, @scope, @created_at, sqlc.narg(expires_at), @by_operator
WHERE (@organization_id::text = '' OR EXISTS (SELECT FROM redial.organizations o WHERE o.id = @organization_id AND NOT o.deleted FOR KEY SHARE))
  AND (@webhook_id::text = '' OR EXISTS (SELECT FROM redial.webhooks w WHERE w.id = @webhook_id FOR KEY SHARE));

-- name: FindTokens :many
SELECT t.id, t.name, t.digest, t.scope, t.expires_at, t.by_operator, t.webhook_id, t.organization_id, o.name AS organization_name, coalesce(o.retention, '0')::interval AS retention,
    coalesce(o.owed_retention, '0')::interval AS owed_retention, coalesce(o.daily_replay_quota, 0)::integer AS daily_replay_quota,
    (t.expires_at IS NOT NULL AND (SELECT count(*) > 0 FROM redial.holds_in_place h WHERE h.organization_id IN ('', t.organization_id)))::boolean AS held
FROM redial.tokens t LEFT JOIN redial.organizations o ON o.id = t.organization_id
WHERE t.digest = ANY(@digests::bytea[]) AND o.deleted IS NOT TRUE;

-- name: ListAPIKeys :many
SELECT t.* FROM redial.tokens t
WHERE t.expires_at IS NULL AND t.id < @before AND (@organization_id::text = '' OR t.organization_id = @organization_id)
  AND NOT EXISTS (SELECT FROM redial.organizations o WHERE o.id = t.organization_id AND o.deleted)
ORDER BY t.id DESC
LIMIT @max_rows;

-- name: DeleteToken :one
DELETE FROM redial.tokens WHERE id = @id RETURNING *;

-- name: GetOwner :one
-- The organization of a webhook, a replay or an event; empty if there is none.
SELECT coalesce(
    (SELECT w.organization_id FROM redial.webhooks w WHERE w.id = coalesce((SELECT r.webhook_id FROM redial.replays r WHERE r.id = @id::text), @id::text)),
    (SELECT o.id FROM redial.organizations o WHERE o.position = (SELECT e.organization FROM redial.events e WHERE e.id = @event_id::uuid)),
    ''
)::text;
