-- name: InsertToken :execrows
-- Inserts no row if the organization or the webhook does not exist.
INSERT INTO redial.tokens (id, digest, organization_id, webhook_id, name, scope, created_at, expires_at, by_operator,
    kind, parent_id, admin_key_marks, created_by, created_by_operator)
SELECT @id, @digest, nullif(@organization_id::text, ''), nullif(@webhook_id::text, ''), @name, @scope, @created_at, sqlc.narg(expires_at), @by_operator,
    @kind, nullif(@parent_id::text, ''), coalesce(@admin_key_marks::text[], '{}'), @created_by, @created_by_operator
WHERE (@organization_id::text = '' OR EXISTS (SELECT FROM redial.organizations o WHERE o.id = @organization_id AND NOT o.deleted FOR KEY SHARE))
  AND (@webhook_id::text = '' OR EXISTS (SELECT FROM redial.webhooks w WHERE w.id = @webhook_id FOR KEY SHARE));

-- name: FindTokens :many
SELECT t.id, t.name, t.digest, t.scope, t.expires_at, t.by_operator, t.webhook_id, t.organization_id, o.name AS organization_name, coalesce(o.retention, '0')::interval AS retention,
    coalesce(o.owed_retention, '0')::interval AS owed_retention, coalesce(o.daily_replay_quota, 0)::integer AS daily_replay_quota,
    t.kind, t.parent_id, t.admin_key_marks, t.last_used_at,
    (SELECT p.expires_at FROM redial.tokens p WHERE p.id = t.parent_id) AS parent_expires_at,
    (t.kind = 'session' AND coalesce((SELECT p.kind = 'link' FROM redial.tokens p WHERE p.id = t.parent_id), false))::boolean AS from_link,
    (t.kind <> 'key' AND t.organization_id IS NOT NULL AND (SELECT count(*) > 0 FROM redial.holds_in_place h WHERE h.organization_id IN ('', t.organization_id)))::boolean AS held
FROM redial.tokens t LEFT JOIN redial.organizations o ON o.id = t.organization_id
WHERE t.digest = ANY(@digests::bytea[]) AND o.deleted IS NOT TRUE;

-- name: ListAPIKeys :many
SELECT t.* FROM redial.tokens t
WHERE t.kind = 'key' AND t.id < @before AND (@organization_id::text = '' OR t.organization_id = @organization_id)
  AND t.scope = ANY(@scopes::text[]) AND (@webhook_id::text = '' OR t.webhook_id = @webhook_id)
  AND (SELECT o.deleted FROM redial.organizations o WHERE o.id = t.organization_id) IS NOT TRUE
ORDER BY t.id DESC
LIMIT @max_rows;

-- name: GetAPIKey :one
SELECT * FROM redial.tokens WHERE id = @id AND kind = 'key';

-- name: CountPullKeys :one
SELECT count(*) FROM redial.tokens WHERE webhook_id = @webhook_id::text;

-- name: DeleteToken :one
DELETE FROM redial.tokens WHERE id = @id RETURNING *;

-- name: DeleteStaffKeySessions :many
-- Those that an admin key began, or an API key with no organization.
DELETE FROM redial.tokens WHERE kind = 'session' AND organization_id IS NULL AND (parent_id IS NOT NULL OR admin_key_marks <> '{}') RETURNING *;

-- name: ListSessions :many
-- The links and sessions that work. A portal visit is left out, since its link stands for it.
SELECT t.* FROM redial.tokens t
WHERE t.kind <> 'key' AND (@kind::text = '' OR t.kind = @kind::text) AND t.id < @before
  AND (@organization_id::text = '' OR t.organization_id = @organization_id)
  AND t.expires_at > @now::timestamptz AND t.admin_key_marks <@ @admin_key_marks::text[]
  AND (t.kind = 'link' OR (SELECT p.kind FROM redial.tokens p WHERE p.id = t.parent_id) IS DISTINCT FROM 'link')
  AND (SELECT o.deleted FROM redial.organizations o WHERE o.id = t.organization_id) IS NOT TRUE
ORDER BY t.id DESC
LIMIT @max_rows;

-- name: DeletePortalLinks :one
-- Counts those that had not expired.
WITH deleted AS (DELETE FROM redial.tokens t WHERE t.organization_id = @organization_id::text AND t.kind = 'link' RETURNING t.expires_at)
SELECT count(*) FROM deleted WHERE expires_at > @now::timestamptz;

-- name: TrimSessions :exec
DELETE FROM redial.tokens WHERE id = ANY(ARRAY(
    SELECT t.id FROM redial.tokens t WHERE t.parent_id = @parent_id::text AND t.kind = 'session' ORDER BY t.id DESC OFFSET @keep::integer
));

-- name: MarkOldLinks :exec
UPDATE redial.tokens SET admin_key_marks = @admin_key_marks::text[] WHERE kind = 'link' AND admin_key_marks = '{unknown}';

-- name: SaveLastUse :exec
-- Waits for no revocation. A token that is skipped is noted again at its next use.
UPDATE redial.tokens SET last_used_at = @minute::timestamptz WHERE id = ANY(ARRAY(
    SELECT t.id FROM redial.tokens t WHERE t.id = ANY(@ids::text[]) AND (t.last_used_at IS NULL OR t.last_used_at < @minute::timestamptz)
    FOR NO KEY UPDATE SKIP LOCKED
));

-- name: GetOwner :one
-- The organization of a webhook, a replay or an event; empty if there is none.
SELECT coalesce(
    (SELECT w.organization_id FROM redial.webhooks w WHERE w.id = coalesce((SELECT r.webhook_id FROM redial.replays r WHERE r.id = @id::text), @id::text)),
    (SELECT o.id FROM redial.organizations o WHERE o.position = (SELECT e.organization FROM redial.events e WHERE e.id = @event_id::uuid)),
    ''
)::text;
