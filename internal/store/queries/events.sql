-- name: PinEvents :many
-- Keeps the sweep away from events that are about to get new deliveries.
SELECT e.id, e.type, e.ordering_key, e.erased
FROM redial.events e
WHERE e.id = ANY(@ids::uuid[])
ORDER BY e.id
FOR KEY SHARE;

-- name: ListWithdrawn :many
SELECT event_id FROM redial.withdrawals WHERE event_id = ANY(@ids::uuid[]);

-- name: GetPayload :one
SELECT data, size FROM redial.events WHERE id = @id;

-- name: GetEvent :one
SELECT sqlc.embed(e), o.id AS organization_id, o.retention, ((SELECT true FROM redial.withdrawals x WHERE x.event_id = e.id) IS NOT NULL)::boolean AS withdrawn,
       redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention AS has_deliveries
FROM redial.events e JOIN redial.organizations o ON o.position = e.organization
WHERE e.id = @id AND NOT o.deleted
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.is_kept(e.id, sqlc.arg(now)::timestamptz));
