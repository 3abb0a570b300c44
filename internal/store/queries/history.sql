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
