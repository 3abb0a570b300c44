-- These use River's table directly, since its client could not join a commit's batch.

-- name: InsertJobs :exec
-- A job gets as many tries as River can count, since a discarded job is lost work.
-- It is dated a little early, so that a node whose idea of the time lags fetches it at once.
INSERT INTO redial.river_job (kind, queue, args, max_attempts, scheduled_at)
SELECT unnest(@kind::text[]), unnest(@queue::text[]), unnest(@args::jsonb[]), 32767, now() - interval '1 second';

-- name: AnnounceJobs :exec
-- Wakes the nodes' River clients, which would otherwise find the jobs at their next poll.
SELECT pg_notify('redial.river_insert', json_build_object('queue', unnest(@queues::text[]))::text);
