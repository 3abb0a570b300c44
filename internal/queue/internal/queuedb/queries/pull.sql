-- name: PeekAtLanes :many
-- What a pull would find in each lane. It takes no lock.
SELECT l.webhook_id, l.pull, l.status, l.waiting, l.in_flight, l.max_in_flight, l.wake_at,
       (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = l.organization_id) AS revision,
       ((SELECT true FROM redial.temporary_webhooks t WHERE t.webhook_id = l.webhook_id) IS NOT NULL)::boolean AS temporary
FROM redial.lanes l
WHERE l.webhook_id = ANY(@webhook_ids::text[]);

-- name: ListEventSizes :many
SELECT e.id, octet_length(e.data)::integer AS size FROM redial.events e WHERE e.id = ANY(@ids::text[]);

-- name: AnnouncePullable :exec
SELECT pg_notify('redial.pullable', unnest(@webhook_ids::text[]));

-- name: ListenForPullable :exec
LISTEN "redial.pullable";

-- name: ListLeasedDeliveries :many
-- Those of the deliveries that a webhook's consumers hold, with what the end of an attempt needs.
SELECT sqlc.embed(d), e.occurred_at, e.trace_parent
FROM redial.deliveries d, LATERAL (SELECT * FROM redial.events ev WHERE ev.id = d.event_id LIMIT 1) e
WHERE d.id = ANY(@ids::text[]) AND (d.webhook_id, d.stage) IS NOT DISTINCT FROM (@webhook_id::text, 'admitted');
