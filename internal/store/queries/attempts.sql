-- name: InsertAttempts :exec
INSERT INTO redial.attempts (
    id, webhook_id, status, delivery_id, event_id, event_type, number, trigger, url, response_status_code,
    response_headers, response_body, duration_ms, failure_reason, error, attempted_at, outstanding
)
SELECT unnest(@id::text[]), unnest(@webhook_id::text[]), unnest(@status::text[]), unnest(@delivery_id::text[]),
       unnest(@event_id::text[]), unnest(@event_type::text[]), unnest(@number::integer[]), unnest(@trigger::text[]),
       unnest(@url::text[]), unnest(@response_status_code::integer[]), unnest(@response_headers::json[]),
       unnest(@response_body::bytea[]), unnest(@duration_ms::integer[]), unnest(@failure_reason::text[]),
       unnest(@error::text[]), unnest(@attempted_at::timestamptz[]), unnest(@status::text[]) = 'failed';

-- name: SettleAttempts :exec
-- Notes that a success has made up for the failures of these pairs of event and webhook.
UPDATE redial.attempts a
SET outstanding = false
FROM (SELECT unnest(@event_id::text[]) AS event_id, unnest(@webhook_id::text[]) AS webhook_id) v
WHERE a.event_id = v.event_id AND a.webhook_id = v.webhook_id AND a.event_id = ANY(@event_id::text[])
  AND a.failure_reason <> '';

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
  AND NOT (SELECT bool_or(d.status = 'delivered') FROM redial.deliveries d WHERE d.event_id = a.event_id AND d.webhook_id = a.webhook_id)
ORDER BY a.id
LIMIT 1;
