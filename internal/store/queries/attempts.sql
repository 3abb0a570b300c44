-- name: ListAttempts :many
-- Merges a page of each status, so that one index serves with a filter and without.
SELECT page.*
FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
LATERAL (
    SELECT a.* FROM redial.attempts a
    WHERE a.webhook_id = @webhook_id AND a.status = wanted.status AND a.id >= @from_id AND a.id < @before
      AND (@event_id::text = '' OR a.event_id = @event_id)
      AND (@event_type::text = '' OR a.event_type = @event_type)
      AND (@delivery_id::text = '' OR (
          a.delivery_id = @delivery_id AND a.event_id = (SELECT d.event_id FROM redial.deliveries d WHERE d.id = @delivery_id)
      ))
    ORDER BY a.id DESC
    LIMIT @max_rows
) page
ORDER BY page.id DESC
LIMIT @max_rows;

-- name: GetOldestFailure :one
-- When the oldest failed attempt that no success has made up for was made.
SELECT a.attempted_at FROM redial.attempts a
WHERE a.webhook_id = @webhook_id AND a.outstanding AND a.id >= @from_id
  AND NOT (SELECT bool_or(d.status = 'delivered') FROM redial.deliveries d WHERE (d.event_id, d.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id))
ORDER BY a.id
LIMIT 1;
