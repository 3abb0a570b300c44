-- +goose NO TRANSACTION
-- +goose Up

-- These are built beside the writers. An interrupted build leaves an invalid index, so
-- each is dropped first.

-- The events that nodes of schema 2 published. It empties as they leave retention.
DROP INDEX CONCURRENTLY IF EXISTS redial.events_without_skips;
CREATE INDEX CONCURRENTLY events_without_skips ON redial.events (organization_id, id) WHERE NOT skips_recorded;

-- For finding retries whose jobs are gone.
DROP INDEX CONCURRENTLY IF EXISTS redial.deliveries_snoozed;
CREATE INDEX CONCURRENTLY deliveries_snoozed ON redial.deliveries (next_attempt_at) WHERE stage = 'snoozed';

-- For finding retries that a pause has held too long. Nodes of schema 2 leave occurred_at NULL.
DROP INDEX CONCURRENTLY IF EXISTS redial.deliveries_retrying;
CREATE INDEX CONCURRENTLY deliveries_retrying ON redial.deliveries (webhook_id, coalesce(occurred_at, '-infinity'))
    WHERE stage = 'waiting' AND attempt_count > 0;
