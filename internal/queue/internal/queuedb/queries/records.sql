-- name: InsertAttempts :exec
INSERT INTO redial.attempts (
    id, webhook_id, status, delivery_id, event_id, event_type, number, trigger, url, response_status_code,
    response_headers, response_body, duration_ms, failure_reason, error, attempted_at, outstanding,
    response_body_truncated, response_headers_truncated
)
SELECT unnest(@id::text[]), unnest(@webhook_id::text[]), unnest(@status::text[]), unnest(@delivery_id::text[]),
       unnest(@event_id::text[]), unnest(@event_type::text[]), unnest(@number::integer[]), unnest(@trigger::text[]),
       unnest(@url::text[]), unnest(@response_status_code::integer[]), unnest(@response_headers::json[]),
       unnest(@response_body::bytea[]), unnest(@duration_ms::integer[]), unnest(@failure_reason::text[]),
       unnest(@error::text[]), unnest(@attempted_at::timestamptz[]), unnest(@status::text[]) = 'failed',
       unnest(@body_truncated::boolean[]), unnest(@headers_truncated::boolean[]);

-- name: InsertSkips :exec
INSERT INTO redial.skips (event_id, webhook_id, reason, outstanding)
SELECT unnest(@event_id::text[]), unnest(@webhook_id::text[]), 'paused', true;

-- name: ClearOutstanding :exec
-- Notes that the webhooks are no longer owed these events, which had failed or been skipped.
WITH v AS (SELECT unnest(@event_id::text[]) AS event_id, unnest(@webhook_id::text[]) AS webhook_id),
skips AS (
    UPDATE redial.skips s SET outstanding = false FROM v
    WHERE (s.event_id, s.webhook_id) BETWEEN (v.event_id, v.webhook_id) AND (v.event_id, v.webhook_id)
)
UPDATE redial.attempts a SET outstanding = false FROM v
WHERE (a.event_id, a.webhook_id) BETWEEN (v.event_id, v.webhook_id) AND (v.event_id, v.webhook_id) AND a.failure_reason <> '';

-- name: TallyReplay :exec
UPDATE redial.replays
SET delivered = delivered + sqlc.arg(delivered), failed = failed + sqlc.arg(failed), cancelled = cancelled + sqlc.arg(cancelled),
    already_delivered = already_delivered + sqlc.arg(already_delivered),
    status = CASE
        WHEN status = 'running' AND delivered + failed + cancelled + sqlc.arg(delivered) + sqlc.arg(failed) + sqlc.arg(cancelled) = selected THEN 'done'
        ELSE status
    END
WHERE id = @id;

-- name: CancelReplays :many
-- Cancels the unfinished replays of these webhooks.
UPDATE redial.replays SET status = 'cancelled'
WHERE webhook_id = ANY(@webhook_ids::text[]) AND status IN ('queued', 'running')
RETURNING id;
