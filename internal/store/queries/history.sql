-- name: GetLog :one
-- Where a webhook's rows are in the large tables, and how long they are kept.
SELECT l.number AS lane, o.retention FROM redial.lanes l JOIN redial.organizations o ON o.id = l.organization_id WHERE l.webhook_id = @webhook_id;

-- name: FindRepeatedDelivery :one
SELECT sqlc.embed(d), l.webhook_id, l.organization_id, (SELECT o.retention FROM redial.organizations o WHERE o.id = l.organization_id) AS retention
FROM redial.deliveries d,
LATERAL (SELECT * FROM redial.lanes la WHERE la.number = d.lane OFFSET 0) l
WHERE d.id = @id AND d.trigger <> 'publish';

-- name: FindFirstDelivery :one
-- It looks among the deliveries of the events in a range of ids.
SELECT sqlc.embed(d), l.webhook_id, l.organization_id, (SELECT o.retention FROM redial.organizations o WHERE o.id = l.organization_id) AS retention
FROM redial.deliveries d,
LATERAL (SELECT * FROM redial.lanes la WHERE la.number = d.lane OFFSET 0) l
WHERE d.event_id >= @events_from AND d.event_id < @events_before AND (d.id = @id) IS TRUE
LIMIT 1;

-- name: ListEventDeliveries :many
SELECT sqlc.embed(d), l.webhook_id
FROM redial.deliveries d,
LATERAL (SELECT * FROM redial.lanes la WHERE la.number = d.lane OFFSET 0) l
WHERE d.event_id = @event_id AND (d.finished_at IS NULL OR d.finished_at >= @kept_since::timestamptz)
ORDER BY d.id::text DESC -- The cast keeps the planner from walking all deliveries in this order.
LIMIT 1000;

-- name: GetOldestFailure :one
-- The oldest failed attempt that no success has made up for.
SELECT f.id FROM redial.failed_attempts f
WHERE f.lane = @lane AND NOT f.mended AND f.id >= @from_id
  AND (SELECT true FROM redial.owed o WHERE (o.event_id, o.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane))
ORDER BY f.id
LIMIT 1;
