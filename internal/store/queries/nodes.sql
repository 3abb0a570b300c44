-- These queries use the database's clock, which all nodes share. The two that write
-- River's table skip locked rows, so they never wait for River.

-- name: WriteHeartbeat :exec
INSERT INTO redial.nodes (id, seen_at) VALUES (@id, now())
ON CONFLICT (id) DO UPDATE SET seen_at = now();

-- name: ForgetSilentNodes :exec
DELETE FROM redial.nodes
WHERE id = ANY(ARRAY(SELECT n.id FROM redial.nodes n WHERE n.seen_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED));

-- name: ListOwnRunningJobs :many
SELECT id FROM redial.river_job
WHERE state = 'running' AND attempted_at < now() - sqlc.arg(silence)::interval
  AND attempted_by[cardinality(attempted_by)] = @node_id::text;

-- name: RescueJobs :execrows
-- Gives back the running jobs of silent nodes, and the given ones. No try is spent.
UPDATE redial.river_job
SET state = 'available', attempt = greatest(attempt - 1, 0)
WHERE id = ANY(ARRAY(
    SELECT j.id FROM redial.river_job j
    WHERE j.state = 'running' AND j.attempted_at < now() - sqlc.arg(silence)::interval
      AND (j.id = ANY(@stray_ids::bigint[]) OR j.attempted_by[cardinality(j.attempted_by)] <> ALL(ARRAY(
          SELECT n.id FROM redial.nodes n WHERE n.seen_at > now() - sqlc.arg(silence)::interval
      )))
    FOR UPDATE SKIP LOCKED
));

-- name: ReleaseDueJobs :exec
-- Does the work of River's scheduler, which runs only on the leader and so not for
-- some 15 seconds after the leader is killed. An available job still waits for its time.
UPDATE redial.river_job
SET state = 'available'
WHERE id = ANY(ARRAY(
    SELECT j.id FROM redial.river_job j
    WHERE j.state = 'scheduled' AND j.queue = @queue AND j.priority = 1 AND j.scheduled_at < now() + interval '2 seconds'
    LIMIT 10000
    FOR UPDATE SKIP LOCKED
));
