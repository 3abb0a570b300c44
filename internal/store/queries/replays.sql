-- name: InsertReplay :execrows
-- Inserts no row if the request id is known.
INSERT INTO redial.replays (id, webhook_id, request_id, since, until, include_missed, status, created_at)
VALUES (@id, @webhook_id, @request_id, @since, @until, @include_missed, @status, @created_at)
ON CONFLICT (webhook_id, request_id) WHERE request_id <> '' DO NOTHING;

-- name: SpendReplayQuota :one
-- Counts a replay and returns the day's count. The row's lock makes the count
-- exact over all nodes, and one whose clock is behind cannot turn the day back.
INSERT INTO redial.replay_quotas AS q (organization_id, day, used) VALUES (@organization_id, @day, 1)
ON CONFLICT (organization_id) DO UPDATE
SET used = CASE WHEN excluded.day > q.day THEN 1 ELSE q.used + 1 END, day = greatest(q.day, excluded.day)
RETURNING used;

-- name: CountReplaysOnDay :one
SELECT coalesce(sum(used), 0)::integer FROM redial.replay_quotas WHERE organization_id = @organization_id AND day >= @day;

-- name: GetReplay :one
SELECT * FROM redial.replays WHERE id = @id;

-- name: ListReplays :many
SELECT * FROM redial.replays WHERE webhook_id = @webhook_id AND id < @before ORDER BY id DESC LIMIT @max_rows;

-- name: LockReplaySelection :exec
-- Makes a webhook's replays select one at a time, so that each sees what the others
-- queued. Selecting is slow, which is why this is not the lane's lock.
SELECT pg_advisory_xact_lock(hashtext('redial.replay'), hashtext(@webhook_id::text));

-- name: ListFailedEvents :many
-- The events with a failed attempt in a range that the webhook has not acknowledged
-- and that no replay is about to send, by their earliest such attempt. It reads in
-- that order and stops at the limit.
SELECT a.event_id, a.attempted_at AS at
FROM redial.attempts a
WHERE a.webhook_id = @webhook_id AND a.outstanding AND a.id >= @from_id AND a.id < @before
  AND (
      SELECT bool_and(other.id >= a.id OR other.id < @from_id) FROM redial.attempts other
      WHERE other.event_id = a.event_id AND other.webhook_id = a.webhook_id
  )
  AND NOT (
      SELECT bool_or(d.status = 'delivered' OR (
          d.status = 'pending' AND d.trigger = 'replay' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))
      ))
      FROM redial.deliveries d
      WHERE d.event_id = a.event_id AND d.webhook_id = a.webhook_id
  )
  AND NOT (SELECT e.withdrawn FROM redial.events e WHERE e.id = a.event_id)
ORDER BY a.id
LIMIT @max_rows;

-- name: ListMissedEvents :many
-- The subscribed events in a range that were never attempted and are not about to be.
SELECT e.id, e.created_at, e.type, (CASE WHEN @with_data::boolean THEN e.data END)::bytea AS data
FROM redial.events e
WHERE e.organization_id = @organization_id AND e.id > @after AND e.id < @before AND NOT e.withdrawn
  AND (e.type = ANY(@types::text[]) OR e.type ^@ ANY(@prefixes::text[]))
  AND (
      SELECT bool_or(d.attempt_count > 0 OR (d.status = 'pending' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))))
      FROM redial.deliveries d
      WHERE d.event_id = e.id AND d.webhook_id = @webhook_id
  ) IS NOT TRUE
ORDER BY e.id
LIMIT @max_rows;

-- name: ListRunningReplays :one
SELECT ARRAY(SELECT id FROM redial.replays WHERE webhook_id = @webhook_id AND status = 'running')::text[];

-- name: StartReplay :execrows
-- Changes no row if the replay has been cancelled or started in the meantime.
UPDATE redial.replays
SET status = CASE WHEN @selected::integer = 0 THEN 'done' ELSE 'running' END, selected = @selected, next_since = @next_since
WHERE id = @id AND status = 'queued';

-- name: TallyReplay :exec
UPDATE redial.replays
SET delivered = delivered + sqlc.arg(delivered), failed = failed + sqlc.arg(failed), cancelled = cancelled + sqlc.arg(cancelled),
    status = CASE
        WHEN status = 'running' AND delivered + failed + cancelled + sqlc.arg(delivered) + sqlc.arg(failed) + sqlc.arg(cancelled) = selected THEN 'done'
        ELSE status
    END
WHERE id = @id;

-- name: CancelReplays :many
-- Cancels one of a webhook's unfinished replays or, given no id, all of them.
UPDATE redial.replays
SET status = 'cancelled'
WHERE webhook_id = @webhook_id AND (@id::text = '' OR id = @id) AND status IN ('queued', 'running')
RETURNING id;
