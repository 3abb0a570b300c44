-- name: ListHours :many
SELECT hours.start, sum(hours.delivered)::integer AS delivered, sum(hours.failed)::integer AS failed, sum(hours.duration_ms)::bigint AS duration_ms
FROM (
    SELECT h.start, h.delivered, h.failed, h.duration_ms FROM redial.attempt_hours h WHERE h.webhook_id = @webhook_id
    UNION ALL
    SELECT l.hour, l.hour_delivered, l.hour_failed, l.hour_duration_ms FROM redial.lanes l WHERE l.webhook_id = @webhook_id
) hours
WHERE hours.start >= @since::timestamptz AND hours.start <= @until::timestamptz
GROUP BY hours.start
ORDER BY hours.start;

-- name: ListBacklogs :many
SELECT sqlc.embed(l), coalesce(due.at, '0001-01-01Z')::timestamptz AS oldest_due_at
FROM redial.lanes l, LATERAL (SELECT redial.oldest_due_at(l.webhook_id) AS at OFFSET 0) due
WHERE l.pending > 0 AND (@organization_id::text = '' OR l.organization_id = @organization_id)
ORDER BY due.at NULLS LAST, l.pending DESC, l.webhook_id
LIMIT @max_rows OFFSET sqlc.arg(skipped)::bigint;

-- name: GetLoad :one
-- What waits for a resume or for a pull is not late, so it has no age here. What a
-- consumer holds is no request in flight.
SELECT coalesce(sum(pending), 0)::bigint AS pending,
       coalesce(sum(in_flight) FILTER (WHERE NOT pull), 0)::bigint AS in_flight,
       count(*) FILTER (WHERE status = 'active') AS active,
       count(*) FILTER (WHERE status = 'degraded') AS degraded,
       count(*) FILTER (WHERE status = 'paused') AS paused,
       coalesce(min(redial.oldest_due_at(webhook_id)) FILTER (WHERE waiting > 0 AND status <> 'paused' AND NOT pull), '0001-01-01Z')::timestamptz AS oldest_due_at,
       (SELECT count(*) FROM redial.outbox) AS outbox,
       coalesce((SELECT now() - x.queued_at FROM redial.outbox x ORDER BY x.id LIMIT 1), '0')::interval AS outbox_age
FROM redial.lanes;
