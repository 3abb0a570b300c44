-- The pages of the large tables. A page must cost the same however large its table is, and
-- whatever the statistics say. So each query that is named List... asks for an order that
-- only the right index has, and runs with sorting discouraged (see ReadPage).
--
-- "x = ANY(ARRAY[value]) ORDER BY x, id" is part of that. With "x = value" the order would
-- be that of id alone, and the planner could walk the primary key through everyone's rows.
--
-- The queries that are named Find... look up a few rows, and sort them.

-- name: ListEventSizes :many
-- octet_length does not fetch the data, so a page of large events is cut before it is read.
SELECT e.id, octet_length(e.data) AS size
FROM redial.events e, LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.id = e.organization_id AND NOT org.deleted OFFSET 0) o
WHERE (@organization_id::text = '' OR e.organization_id = ANY(ARRAY[@organization_id::text]))
  AND e.id >= @from_id AND e.id < @before
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)
ORDER BY CASE WHEN @organization_id::text <> '' THEN e.organization_id END DESC, e.id DESC
LIMIT @max_rows;

-- name: ListEventSizesOfType :many
SELECT e.id, octet_length(e.data) AS size
FROM redial.events e, LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.id = e.organization_id AND NOT org.deleted OFFSET 0) o
WHERE (@organization_id::text = '' OR e.organization_id = @organization_id) AND e.type = @type AND e.type <> ''
  AND left(e.id, 13) BETWEEN left(@from_id::text, 13) AND left(@before::text, 13) AND e.id >= @from_id::text AND e.id < @before::text
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)
ORDER BY left(e.id, 13) DESC, e.id DESC
LIMIT @max_rows;

-- name: FindEventSizesByKey :many
SELECT e.id, octet_length(e.data) AS size
FROM (SELECT * FROM redial.events k WHERE k.idempotency_key = @idempotency_key AND k.idempotency_key <> '' OFFSET 0) e,
LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.id = e.organization_id AND NOT org.deleted OFFSET 0) o
WHERE (@organization_id::text = '' OR e.organization_id = @organization_id)
  AND (@type::text = '' OR e.type = @type) AND (@tag::text = '' OR @tag::text = ANY(e.tags))
  AND e.id >= @from_id::text AND e.id < @before::text
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)
ORDER BY e.id DESC
LIMIT @max_rows;

-- name: FindEventSizesByTag :many
-- The index on tags has no order, so for a common tag the planner may walk the newest events instead.
SELECT e.id, octet_length(e.data) AS size
FROM redial.events e, LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.id = e.organization_id AND NOT org.deleted OFFSET 0) o
WHERE e.tags @> ARRAY[@tag::text] AND e.tags <> '{}'
  AND (@organization_id::text = '' OR e.organization_id = @organization_id) AND (@type::text = '' OR e.type = @type)
  AND e.id >= @from_id AND e.id < @before
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)
ORDER BY e.id DESC
LIMIT @max_rows;

-- name: GetEvents :many
SELECT * FROM redial.events WHERE id = ANY(@ids::text[]) ORDER BY id DESC;

-- name: ListDeliveries :many
-- Merges a page of each status, so that one index serves with a filter on status and without.
SELECT page.*
FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
LATERAL (
    SELECT d.* FROM redial.deliveries d
    WHERE d.webhook_id = ANY(ARRAY[@webhook_id::text]) AND d.status = wanted.status AND d.id >= @from_id AND d.id < @before
      AND (d.finished_at IS NULL OR d.finished_at >= @kept_since::timestamptz)
    ORDER BY d.webhook_id DESC, d.id DESC
    LIMIT @max_rows
) page
ORDER BY page.id DESC
LIMIT @max_rows;

-- name: ListDeliveriesOfType :many
SELECT page.*
FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
LATERAL (
    SELECT d.* FROM redial.deliveries d
    WHERE d.webhook_id = @webhook_id AND d.event_type = @event_type AND d.event_type <> '' AND d.status = wanted.status
      AND left(d.id, 13) BETWEEN left(@from_id::text, 13) AND left(@before::text, 13) AND d.id >= @from_id::text AND d.id < @before::text
      AND (d.finished_at IS NULL OR d.finished_at >= @kept_since::timestamptz)
    ORDER BY left(d.id, 13) DESC, d.id DESC
    LIMIT @max_rows
) page
ORDER BY page.id DESC
LIMIT @max_rows;

-- name: FindDeliveriesOfEvent :many
SELECT d.*
FROM (SELECT * FROM redial.deliveries k WHERE k.event_id = @event_id OFFSET 0) d
WHERE d.webhook_id = @webhook_id::text AND d.status = ANY(@statuses::text[]) AND (@event_type::text = '' OR d.event_type = @event_type)
  AND d.id >= @from_id::text AND d.id < @before::text AND (d.finished_at IS NULL OR d.finished_at >= @kept_since::timestamptz)
ORDER BY d.id DESC
LIMIT @max_rows;

-- name: ListAttempts :many
-- Merges a page of each status, so that one index serves with a filter on status and without.
SELECT page.*
FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
LATERAL (
    SELECT a.* FROM redial.attempts a
    WHERE a.webhook_id = @webhook_id AND a.status = wanted.status AND a.id >= @from_id AND a.id < @before
    ORDER BY a.id DESC
    LIMIT @max_rows
) page
ORDER BY page.id DESC
LIMIT @max_rows;

-- name: ListAttemptsOfType :many
SELECT page.*
FROM (SELECT unnest(@statuses::text[]) AS status) wanted,
LATERAL (
    SELECT a.* FROM redial.attempts a
    WHERE a.webhook_id = @webhook_id AND a.event_type = @event_type AND a.event_type <> '' AND a.status = wanted.status
      AND left(a.id, 13) BETWEEN left(@from_id::text, 13) AND left(@before::text, 13) AND a.id >= @from_id::text AND a.id < @before::text
    ORDER BY left(a.id, 13) DESC, a.id DESC
    LIMIT @max_rows
) page
ORDER BY page.id DESC
LIMIT @max_rows;

-- name: FindAttemptsOfEvent :many
-- The event is named by its id, by the id of one of its deliveries, or by both.
SELECT a.*
FROM (
    SELECT * FROM redial.attempts k
    WHERE k.event_id = coalesce(nullif(@event_id::text, ''), (SELECT d.event_id FROM redial.deliveries d WHERE d.id = @delivery_id::text))
    OFFSET 0
) a
WHERE a.webhook_id = @webhook_id::text AND a.status = ANY(@statuses::text[]) AND (@event_type::text = '' OR a.event_type = @event_type)
  AND (@delivery_id::text = '' OR a.delivery_id = @delivery_id) AND a.id >= @from_id::text AND a.id < @before::text
ORDER BY a.id DESC
LIMIT @max_rows;
