-- name: InsertReplay :one
INSERT INTO redial.replays (id, webhook_id, request_id, since, until, include_missed, recovery, mass_recovery_id, paused_at, status, selected, next_since, created_at)
VALUES (@id, @webhook_id, @request_id, @since, @until, @include_missed, @recovery, @mass_recovery_id, @paused_at, @status, @selected, @next_since, @created_at)
RETURNING *;

-- name: GetReplayByRequest :one
SELECT * FROM redial.replays WHERE webhook_id = @webhook_id AND request_id = @request_id AND request_id <> '';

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
-- A recovery that found nothing owed is no replay. Its row only keeps its request id.
SELECT * FROM redial.replays r
WHERE r.id < @before AND NOT (r.recovery AND r.selected = 0) AND (@webhook_id::text = '' OR r.webhook_id = @webhook_id)
  AND r.webhook_id IN (SELECT w.id FROM redial.webhooks w WHERE @organization_id::text IN ('', w.organization_id))
ORDER BY r.id DESC LIMIT @max_rows;

-- name: LockReplaySelection :exec
-- Makes a webhook's replays select one at a time, so that each sees what the others
-- queued. Selecting is slow, which is why this is not the lane's lock.
SELECT pg_advisory_xact_lock(hashtext('redial.replay'), hashtext(@webhook_id::text));

-- name: ListFailedEvents :many
-- The events with a failed attempt in a range that the webhook has not acknowledged and that no
-- replay is about to send, by their earliest such attempt. It reads in that order and stops at the limit.
--
-- Here and in other files, an event's rows for one webhook are found by a range of
-- (event_id, lane) pairs. Statistics lag far behind a queue, and with two equalities the
-- planner could pick an index on lane, and read a whole backlog.
SELECT f.id, f.event_id
FROM redial.failed_attempts f
WHERE f.lane = @lane AND NOT f.mended AND f.id >= @from_id AND f.id < @before
  AND (
      SELECT bool_and(other.id >= f.id OR other.id < @from_id) FROM redial.failed_attempts other
      WHERE (other.event_id, other.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane)
  )
  AND (
      SELECT bool_or(d.status = 'delivered') FROM redial.ended_deliveries d WHERE (d.event_id, d.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane)
  ) IS NOT TRUE
  AND (
      SELECT bool_or(q.trigger = 'replay' AND (q.replay_id = '' OR q.replay_id = ANY(@running_replays::text[])))
      FROM redial.queue q WHERE (q.event_id, q.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane)
  ) IS NOT TRUE
  AND (SELECT true FROM redial.withdrawals x WHERE x.event_id = f.event_id) IS NULL
ORDER BY f.id
LIMIT @max_rows;

-- name: ListMissedEvents :many
-- The valid, subscribed events in a range that were never attempted and are not about to be.
SELECT e.id, e.type, e.tags, e.channels, e.size, (CASE WHEN @with_data::boolean THEN e.data END)::bytea AS data
FROM redial.events e
WHERE e.organization = @organization AND e.id > @after AND e.id < @before AND (SELECT true FROM redial.withdrawals x WHERE x.event_id = e.id) IS NULL
  AND (e.type = ANY(@types::text[]) OR e.type ^@ ANY(CASE WHEN e.type ^@ 'redial.webhook.' THEN @health_prefixes::text[] ELSE @prefixes::text[] END))
  AND NOT e.invalid
  AND NOT (e.type ^@ 'redial.webhook.' AND e.ordering_key = @webhook_id) -- No webhook is told of its own health.
  AND (coalesce(@channels::text[], '{}') = '{}' OR (e.channels && @channels::text[]) IS TRUE)
  AND (
      SELECT bool_or(d.attempt_count > 0 OR (d.status = 'pending' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))))
      FROM redial.deliveries d
      WHERE (d.event_id, d.lane) BETWEEN (e.id, sqlc.arg(lane)::integer) AND (e.id, sqlc.arg(lane)::integer)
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

-- name: CancelReplay :execrows
UPDATE redial.replays SET status = 'cancelled' WHERE id = @id AND status IN ('queued', 'running');
