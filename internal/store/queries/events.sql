-- name: PinEvents :many
-- Keeps the sweep away from events that are about to get new deliveries.
SELECT id, type, withdrawn, erased FROM redial.events WHERE id = ANY(@ids::text[]) FOR KEY SHARE;

-- name: GetEventData :one
SELECT data FROM redial.events WHERE id = @id;

-- name: GetEvent :one
SELECT sqlc.embed(e), o.retention
FROM redial.events e JOIN redial.organizations o ON o.id = e.organization_id
WHERE e.id = @id AND NOT o.deleted
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention);
