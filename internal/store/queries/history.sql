-- name: GetDelivery :one
-- Returns no row once the delivery has left retention, or its webhook is deleted.
SELECT d.*
FROM redial.deliveries d
JOIN redial.webhooks w ON w.id = d.webhook_id
JOIN redial.organizations o ON o.id = w.organization_id
WHERE d.id = @id AND (d.finished_at IS NULL OR d.finished_at >= sqlc.arg(now)::timestamptz - o.retention);

-- name: ListEventDeliveries :many
SELECT d.* FROM redial.deliveries d
WHERE d.event_id = @event_id AND (d.finished_at IS NULL OR d.finished_at >= @kept_since::timestamptz)
  AND EXISTS (SELECT FROM redial.webhooks w WHERE w.id = d.webhook_id)
ORDER BY d.id DESC
LIMIT 1000;

-- name: ListDeliveries :many
-- Merges a page of each status, so that one index serves with a filter and without.
SELECT d.* FROM redial.deliveries d
WHERE d.id = ANY(ARRAY(
    SELECT page.id
    FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
    LATERAL (
        SELECT p.id FROM redial.deliveries p
        WHERE p.webhook_id = @webhook_id AND p.status = wanted.status AND p.id >= @from_id AND p.id < @before
          AND (p.finished_at IS NULL OR p.finished_at >= @kept_since::timestamptz)
          AND (@event_id::text = '' OR p.event_id = @event_id)
          AND (@event_type::text = '' OR p.event_type = @event_type)
        ORDER BY p.id DESC
        LIMIT @max_rows
    ) page
))
ORDER BY d.id DESC
LIMIT @max_rows;
