-- +goose NO TRANSACTION
-- +goose Up

-- These indexes serve lists by event type. In place of a whole id, each holds the id's
-- first 13 characters, which name the 32 milliseconds in which the row was made. Rows of
-- the same moment then share one key, and take six bytes each instead of a hundred.
-- A list reads the moments in order, and sorts the rows of each.
--
-- No type is empty. The condition only hides an index from queries that name no type: the
-- planner would prefer it for its size.
--
-- A build that was broken off leaves an invalid index, so each is dropped first.

DROP INDEX CONCURRENTLY IF EXISTS redial.events_of_type;
CREATE INDEX CONCURRENTLY events_of_type ON redial.events (type, left(id, 13)) WHERE type <> '';

DROP INDEX CONCURRENTLY IF EXISTS redial.events_of_organization_and_type;
CREATE INDEX CONCURRENTLY events_of_organization_and_type ON redial.events (organization_id, type, left(id, 13)) WHERE type <> '';

DROP INDEX CONCURRENTLY IF EXISTS redial.deliveries_of_type;
CREATE INDEX CONCURRENTLY deliveries_of_type ON redial.deliveries (webhook_id, event_type, status, left(id, 13)) WHERE event_type <> '';

DROP INDEX CONCURRENTLY IF EXISTS redial.attempts_of_type;
CREATE INDEX CONCURRENTLY attempts_of_type ON redial.attempts (webhook_id, event_type, status, left(id, 13)) WHERE event_type <> '';

-- This index held whole ids. Older nodes can use attempts_of_type in its place.
DROP INDEX CONCURRENTLY IF EXISTS redial.attempts_by_type;
