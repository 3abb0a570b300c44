-- An organization is held by its own row, and by the row whose organization_id is empty.

-- name: PlaceHold :exec
-- A hold that is in place keeps its time, and its reason unless it is given another.
INSERT INTO redial.holds AS h (organization_id, reason, created_at) VALUES (@organization_id, @reason, @now)
ON CONFLICT (organization_id) DO UPDATE
SET reason = CASE WHEN h.released_at IS NULL AND excluded.reason = '' THEN h.reason ELSE excluded.reason END,
    created_at = CASE WHEN h.released_at IS NULL THEN h.created_at ELSE excluded.created_at END,
    released_at = NULL;

-- name: ReleaseHold :execrows
UPDATE redial.holds
SET released_at = sqlc.arg(now)::timestamptz,
    past = (past + multirange(tstzrange(least(created_at, sqlc.arg(now)), sqlc.arg(now)))) * multirange(tstzrange(sqlc.arg(now) - interval '400 days', NULL))
WHERE organization_id = @organization_id AND released_at IS NULL;

-- name: GetHold :one
SELECT * FROM redial.holds_in_place WHERE organization_id = @organization_id;

-- name: ListHolds :many
SELECT * FROM redial.holds_in_place h
WHERE h.organization_id >= @from_id AND (@organization_id::text = '' OR h.organization_id IN ('', @organization_id))
ORDER BY h.organization_id
LIMIT @max_rows;

-- name: CountOtherHolds :one
-- The holds that overlap an organization's own or, given none, the one on all.
SELECT count(*) FROM redial.holds_in_place h WHERE (h.organization_id = '') <> (@organization_id::text = '');

-- name: GetHoldEffect :one
-- What a hold covers. With only_by_it, webhooks that another hold covers too are left out.
SELECT count(*) AS webhooks, coalesce(sum(l.pending), 0)::bigint AS pending, coalesce(sum(l.in_flight), 0)::bigint AS in_flight
FROM redial.lanes l
WHERE l.status <> 'paused' AND (@organization_id::text = '' OR l.organization_id = @organization_id)
  AND NOT (@only_by_it::boolean AND EXISTS (
      SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id) AND h.organization_id <> @organization_id
  ));

-- name: ListHoldScopes :many
SELECT (organization_id = '')::boolean AS on_all, count(*) AS holds, min(created_at)::timestamptz AS oldest
FROM redial.holds_in_place
GROUP BY 1;

-- name: ListStoppages :many
-- For each webhook, the oldest hold over it and, if someone paused it, the latest entry of a pause.
SELECT l.webhook_id,
       coalesce((SELECT min(h.created_at) FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id)), '0001-01-01Z')::timestamptz AS held_since,
       coalesce(pause.id, '')::text AS entry_id, coalesce(pause.actor, '')::text AS actor,
       coalesce(pause.by_operator, false)::boolean AS by_operator
FROM redial.lanes l
LEFT JOIN LATERAL (
    SELECT a.id, a.actor, a.by_operator FROM redial.audit_entries a
    WHERE l.pause_reason = 'manual' AND a.webhook_id BETWEEN l.webhook_id AND l.webhook_id AND a.detail = 'paused'
    ORDER BY a.webhook_id DESC, a.id DESC
    LIMIT 1
) pause ON true
WHERE l.webhook_id = ANY(@webhook_ids::text[]);
