-- Each of these is one statement, and so sees the work and its jobs at the same moment.

-- name: ListDeliveriesWithoutJobs :many
SELECT lost.* FROM redial.queue lost
WHERE lost.lease_id <> 0 AND lost.lease_id = ANY(ARRAY(
    SELECT q.lease_id FROM redial.queue q WHERE q.lease_id > 0 AND q.lease_id <> 0
    EXCEPT
    SELECT jsonb_array_elements_text(j.args->'lease_ids')::bigint FROM redial.river_job j
    WHERE j.kind IN ('deliver', 'end_lease') AND j.state IN ('available', 'retryable', 'running', 'scheduled')
))
  AND (SELECT true FROM redial.lanes l WHERE l.number = lost.lane)
LIMIT @max_rows;

-- name: ListMiscountedLanes :many
-- The lanes whose count of slots differs from the number of deliveries that have one.
SELECT counts.lane, sum(counts.slots)::integer AS uncounted
FROM (
    SELECT q.lane, 1 AS slots FROM redial.queue q WHERE q.lease_id > 0 AND q.lease_id <> 0
    UNION ALL
    SELECT l.number, -l.in_flight FROM redial.lanes l WHERE l.in_flight <> 0
) counts
GROUP BY counts.lane
HAVING sum(counts.slots) <> 0 AND (SELECT true FROM redial.lanes l WHERE l.number = counts.lane);

-- name: ListStalledLanes :many
-- The lanes whose wake-up has no job, and those that have deliveries to admit and neither an
-- attempt nor a wake-up that would admit them. A pull webhook's wait for a pull. A held lane
-- needs nothing, and the job that follows a release is every lane's.
SELECT l.number FROM redial.lanes l
WHERE CASE WHEN l.wake_at IS NOT NULL THEN
    (l.number, l.wake_at) NOT IN (
        SELECT (j.args->>'lane')::integer, (j.args->>'at')::timestamptz FROM redial.river_job j WHERE j.kind = 'wake' AND j.finalized_at IS NULL
    )
ELSE
    l.waiting + l.replaying + l.retrying > 0 AND l.in_flight = 0 AND l.status <> 'paused' AND NOT l.pull
    AND NOT EXISTS (SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id))
    AND NOT EXISTS (SELECT FROM redial.river_job j WHERE j.kind = 'reopen' AND j.finalized_at IS NULL)
END;

-- name: ListLanesToUnblock :many
-- The lanes that are no longer ordered and have blocked deliveries, but no job to unblock them.
SELECT l.webhook_id FROM redial.lanes l
WHERE l.pending > l.in_flight + l.waiting + l.replaying + l.retrying AND NOT (SELECT w.ordered FROM redial.webhooks w WHERE w.id = l.webhook_id)
  AND l.webhook_id NOT IN (SELECT j.args->>'webhook_id' FROM redial.river_job j WHERE j.kind = 'unblock' AND j.finalized_at IS NULL);

-- name: ListReplaysWithoutJobs :many
SELECT r.id FROM redial.replays r
WHERE r.status = 'queued'
  AND r.id NOT IN (SELECT j.args->>'replay_id' FROM redial.river_job j WHERE j.kind = 'replay' AND j.finalized_at IS NULL);
