-- name: InsertLane :exec
INSERT INTO redial.lanes (webhook_id, organization_id, max_in_flight, window_size, front, created_at)
VALUES (@webhook_id, @organization_id, @max_in_flight, @window_size, @created_at, @created_at);

-- name: LockLanes :many
-- Everyone locks in id order, so nobody deadlocks.
SELECT * FROM redial.lanes WHERE webhook_id = ANY(@webhook_ids::text[]) ORDER BY webhook_id FOR NO KEY UPDATE;

-- name: SaveLanes :exec
-- Go's zero time stands for NULL in the arrays.
UPDATE redial.lanes l
SET max_in_flight = v.max_in_flight, window_size = v.window_size, in_flight = v.in_flight, waiting = v.waiting, pending = v.pending,
    front = v.front, rate_limit = v.rate_limit, tokens = v.tokens,
    refilled_at = nullif(v.refilled_at, '0001-01-01Z'), wake_at = nullif(v.wake_at, '0001-01-01Z'),
    hour = nullif(v.hour, '0001-01-01Z'), hour_delivered = v.hour_delivered, hour_failed = v.hour_failed, hour_duration_ms = v.hour_duration_ms,
    status = v.status, pause_reason = v.pause_reason, epoch = v.epoch, paused_at = nullif(v.paused_at, '0001-01-01Z'),
    last_success_at = nullif(v.last_success_at, '0001-01-01Z'), resumed_at = nullif(v.resumed_at, '0001-01-01Z'),
    failing_since = nullif(v.failing_since, '0001-01-01Z'), last_failed_at = nullif(v.last_failed_at, '0001-01-01Z'),
    failed_deliveries = v.failed_deliveries, last_failure = v.last_failure, last_status_code = v.last_status_code,
    notices = v.notices
FROM (
    SELECT unnest(@webhook_id::text[]) AS webhook_id,
           unnest(@max_in_flight::integer[]) AS max_in_flight,
           unnest(@window_size::integer[]) AS window_size,
           unnest(@in_flight::integer[]) AS in_flight,
           unnest(@waiting::bigint[]) AS waiting,
           unnest(@pending::bigint[]) AS pending,
           unnest(@front::timestamptz[]) AS front,
           unnest(@rate_limit::float8[]) AS rate_limit,
           unnest(@tokens::float8[]) AS tokens,
           unnest(@refilled_at::timestamptz[]) AS refilled_at,
           unnest(@wake_at::timestamptz[]) AS wake_at,
           unnest(@hour::timestamptz[]) AS hour,
           unnest(@hour_delivered::integer[]) AS hour_delivered,
           unnest(@hour_failed::integer[]) AS hour_failed,
           unnest(@hour_duration_ms::bigint[]) AS hour_duration_ms,
           unnest(@status::text[]) AS status,
           unnest(@pause_reason::text[]) AS pause_reason,
           unnest(@epoch::integer[]) AS epoch,
           unnest(@paused_at::timestamptz[]) AS paused_at,
           unnest(@last_success_at::timestamptz[]) AS last_success_at,
           unnest(@resumed_at::timestamptz[]) AS resumed_at,
           unnest(@failing_since::timestamptz[]) AS failing_since,
           unnest(@last_failed_at::timestamptz[]) AS last_failed_at,
           unnest(@failed_deliveries::integer[]) AS failed_deliveries,
           unnest(@last_failure::text[]) AS last_failure,
           unnest(@last_status_code::integer[]) AS last_status_code,
           unnest(@notices::jsonb[]) AS notices
) v
WHERE l.webhook_id = v.webhook_id AND l.webhook_id = ANY(@webhook_id::text[]);

-- name: CountInFlight :many
SELECT organization_id, sum(in_flight)::bigint AS in_flight
FROM redial.lanes
WHERE organization_id = ANY(@organization_ids::text[])
GROUP BY organization_id;

-- name: ListLanesInTrouble :many
SELECT sqlc.embed(l), sqlc.embed(p), o.retention
FROM redial.lanes l
JOIN redial.webhooks w ON w.id = l.webhook_id
JOIN redial.organizations o ON o.id = l.organization_id
JOIN redial.policies p ON p.name = coalesce(w.policy, o.policy, 'standard')
WHERE l.status = @status AND l.status <> 'active';
