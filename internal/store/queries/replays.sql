-- name: InsertReplay :one
INSERT INTO redial.replays (id, webhook_id, request_id, since, until, include_missed, recovery, mass_recovery_id, status, selected, next_since, created_at)
VALUES (@id, @webhook_id, @request_id, @since, @until, @include_missed, @recovery, @mass_recovery_id, @status, @selected, @next_since, @created_at)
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
SELECT * FROM redial.replays WHERE webhook_id = @webhook_id AND id < @before AND NOT (recovery AND selected = 0) ORDER BY id DESC LIMIT @max_rows;

-- name: LockReplaySelection :exec
-- Makes a webhook's replays select one at a time, so that each sees what the others
-- queued. Selecting is slow, which is why this is not the lane's lock.
SELECT pg_advisory_xact_lock(hashtext('redial.replay'), hashtext(@webhook_id::text));

-- name: ListFailedEvents :many
-- The events with a failed attempt in a range that the webhook has not acknowledged
-- and that no replay is about to send, by their earliest such attempt. It reads in
-- that order and stops at the limit. It leaves to ListSkippedEvents those that a pause
-- skipped, from the event id skipped_from on.
SELECT a.id, a.event_id, a.attempted_at
FROM redial.attempts a
WHERE a.webhook_id = @webhook_id AND a.outstanding AND a.id >= @from_id AND a.id > @after AND a.id < @before
  AND (
      SELECT bool_and(other.id >= a.id OR other.id < @from_id) FROM redial.attempts other
      WHERE (other.event_id, other.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id)
  )
  AND NOT (
      SELECT bool_or(d.status = 'delivered' OR (
          d.status = 'pending' AND d.trigger = 'replay' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))
      ))
      FROM redial.deliveries d
      WHERE (d.event_id, d.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id)
  )
  AND NOT (SELECT e.withdrawn FROM redial.events e WHERE e.id BETWEEN a.event_id AND a.event_id ORDER BY e.id LIMIT 1)
  AND (a.event_id < @skipped_from::text OR (
      SELECT s.outstanding FROM redial.skips s WHERE (s.event_id, s.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id)
  ) IS NOT TRUE)
ORDER BY a.id
LIMIT @max_rows;

-- name: ListMissedEvents :many
-- The subscribed events in a range that were never attempted and are not about to be.
SELECT e.id, e.created_at, e.type, (CASE WHEN @with_data::boolean THEN e.data END)::bytea AS data
FROM redial.events e
WHERE e.organization_id = @organization_id AND e.id > @after AND e.id < @before AND NOT e.withdrawn
  AND NOT (@only_unrecorded::boolean AND e.skips_recorded)
  AND (e.type = ANY(@types::text[]) OR e.type ^@ ANY(@prefixes::text[]))
  AND (
      SELECT bool_or(d.attempt_count > 0 OR (d.status = 'pending' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))))
      FROM redial.deliveries d
      WHERE (d.event_id, d.webhook_id) BETWEEN (e.id, sqlc.arg(webhook_id)::text) AND (e.id, sqlc.arg(webhook_id)::text)
  ) IS NOT TRUE
ORDER BY e.id
LIMIT @max_rows;

-- name: ListSkippedEvents :many
-- The events that pauses have skipped, that the webhook has not acknowledged since, and
-- that no replay is about to send.
SELECT s.event_id, e.created_at AS at
FROM redial.skips s,
LATERAL (SELECT ev.created_at, ev.withdrawn FROM redial.events ev WHERE ev.id BETWEEN s.event_id AND s.event_id ORDER BY ev.id LIMIT 1) e
WHERE s.webhook_id = @webhook_id AND s.outstanding AND s.event_id > @after AND NOT e.withdrawn
  AND (
      SELECT bool_or(d.status = 'delivered' OR (
          d.status = 'pending' AND d.trigger = 'replay' AND (d.replay_id = '' OR d.replay_id = ANY(@running_replays::text[]))
      ))
      FROM redial.deliveries d
      WHERE (d.event_id, d.webhook_id) BETWEEN (s.event_id, s.webhook_id) AND (s.event_id, s.webhook_id)
  ) IS NOT TRUE
ORDER BY s.event_id
LIMIT @max_rows;

-- name: ListPauses :many
SELECT since, until FROM redial.pauses WHERE webhook_id = @webhook_id AND until >= @kept_since ORDER BY until;

-- name: ListRunningReplays :one
SELECT ARRAY(SELECT id FROM redial.replays WHERE webhook_id = @webhook_id AND status = 'running')::text[];

-- name: StartReplay :execrows
-- Changes no row if the replay has been cancelled or started in the meantime.
UPDATE redial.replays
SET status = CASE WHEN @selected::integer = 0 THEN 'done' ELSE 'running' END, selected = @selected, next_since = @next_since
WHERE id = @id AND status = 'queued';

-- name: CancelReplay :execrows
UPDATE redial.replays SET status = 'cancelled' WHERE id = @id AND status IN ('queued', 'running');
