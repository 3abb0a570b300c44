-- Each of these is one statement, and so sees the work and its jobs at the same moment.
-- Admitted deliveries are sought among the leases above lease_floor; see Queue.leaseFloor.

-- name: ListDeliveriesWithoutJobs :many
-- It checks all admitted deliveries, and the snoozed ones up to a horizon: the next minute,
-- or the first 10,000 if that is further.
WITH horizon AS (
    SELECT coalesce((
        SELECT greatest(d.next_attempt_at, sqlc.arg(now)::timestamptz + interval '1 minute') FROM redial.deliveries d
        WHERE d.stage = 'snoozed' ORDER BY d.next_attempt_at OFFSET 10000 LIMIT 1
    ), '9999-01-01Z') AS at
)
SELECT lost.* FROM redial.deliveries lost
WHERE lost.ticket <> 0 AND lost.ticket = ANY(ARRAY(
    SELECT d.ticket FROM redial.deliveries d WHERE d.ticket > @lease_floor::bigint AND d.ticket <> 0 AND d.stage = 'admitted'
    UNION ALL
    SELECT d.ticket FROM redial.deliveries d WHERE d.stage = 'snoozed' AND d.next_attempt_at <= (SELECT at FROM horizon)
    EXCEPT
    SELECT jsonb_array_elements_text(j.args->'tickets')::bigint FROM redial.river_job j
    WHERE j.state IN ('available', 'retryable', 'running', 'scheduled') AND j.queue = 'deliver' AND j.priority = 1
      AND j.scheduled_at < now() + ((SELECT at FROM horizon) - sqlc.arg(now)::timestamptz) + interval '2 minutes'
))
  AND (SELECT true FROM redial.lanes l WHERE l.webhook_id = lost.webhook_id)
LIMIT @max_rows;

-- name: ListMiscountedLanes :many
-- The lanes whose count of slots differs from the number of deliveries that hold one.
SELECT counts.webhook_id, sum(counts.slots)::integer AS uncounted
FROM (
    SELECT d.webhook_id, 1 AS slots FROM redial.deliveries d WHERE d.ticket > @lease_floor::bigint AND d.ticket <> 0 AND d.stage = 'admitted'
    UNION ALL
    SELECT l.webhook_id, -l.in_flight FROM redial.lanes l WHERE l.in_flight <> 0
) counts
GROUP BY counts.webhook_id
HAVING sum(counts.slots) <> 0 AND (SELECT true FROM redial.lanes l WHERE l.webhook_id = counts.webhook_id);

-- name: ListStalledLanes :many
-- The lanes that have waiting deliveries, and neither an attempt nor a job that would admit them.
-- A pull webhook's lane needs a job only to end the wait for its rate limit. A held lane
-- needs none, and the job that follows a release is every lane's.
SELECT l.webhook_id FROM redial.lanes l
WHERE l.waiting > 0 AND l.in_flight = 0 AND l.status <> 'paused' AND (NOT l.pull OR l.wake_at IS NOT NULL)
  AND l.webhook_id NOT IN (SELECT j.args->>'webhook_id' FROM redial.river_job j WHERE j.kind = 'wake' AND j.finalized_at IS NULL)
  AND NOT EXISTS (SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id))
  AND NOT EXISTS (SELECT FROM redial.river_job j WHERE j.kind = 'reopen' AND j.finalized_at IS NULL);

-- name: ListLanesToUnblock :many
-- The lanes that are no longer ordered and have blocked deliveries, but no job to unblock them.
SELECT l.webhook_id FROM redial.lanes l
WHERE l.pending > l.waiting + l.in_flight AND NOT (SELECT w.ordered FROM redial.webhooks w WHERE w.id = l.webhook_id)
  AND (SELECT true FROM redial.deliveries d WHERE d.webhook_id = l.webhook_id AND d.stage = 'blocked' ORDER BY d.position LIMIT 1)
  AND l.webhook_id NOT IN (SELECT j.args->>'webhook_id' FROM redial.river_job j WHERE j.kind = 'release' AND j.finalized_at IS NULL);

-- name: ListReplaysWithoutJobs :many
SELECT r.id FROM redial.replays r
WHERE r.status = 'queued'
  AND r.id NOT IN (SELECT j.args->>'replay_id' FROM redial.river_job j WHERE j.kind = 'replay' AND j.finalized_at IS NULL);
