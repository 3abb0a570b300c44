-- name: GetOldestFailure :one
-- When the oldest failed attempt that no success has made up for was made.
SELECT a.attempted_at FROM redial.attempts a
WHERE a.webhook_id = @webhook_id AND a.outstanding AND a.id >= @from_id
  AND NOT (SELECT bool_or(d.status = 'delivered') FROM redial.deliveries d WHERE (d.event_id, d.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id))
ORDER BY a.id
LIMIT 1;
