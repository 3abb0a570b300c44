-- name: PeekAtLanes :many
-- What a pull would find in each lane. It takes no lock.
SELECT l.webhook_id, l.pull, l.status, l.waiting, l.in_flight, l.max_in_flight, l.wake_at,
       (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = l.organization_id) AS revision,
       ((SELECT true FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id) LIMIT 1) IS NOT NULL)::boolean AS held,
       ((SELECT true FROM redial.temporary_webhooks t WHERE t.webhook_id = l.webhook_id) IS NOT NULL)::boolean AS temporary
FROM redial.lanes l
WHERE l.webhook_id = ANY(@webhook_ids::text[]);

-- name: ListLanesWithNews :many
-- Those of the lanes that have waiting deliveries, or are gone.
SELECT v.id::text FROM (SELECT unnest(@webhook_ids::text[]) AS id) v
WHERE (SELECT l.waiting FROM redial.lanes l WHERE l.webhook_id = v.id) IS DISTINCT FROM 0;

-- name: AnnouncePullable :exec
SELECT pg_notify('redial.pullable', unnest(@webhook_ids::text[]));

-- name: ListenForPullable :exec
LISTEN "redial.pullable";

-- name: FindDeliveryUnderLease :many
SELECT d.id FROM redial.deliveries d WHERE d.ticket = @lease_id AND d.ticket <> 0 ORDER BY d.ticket LIMIT 1;

-- name: ListLeasedDeliveries :many
-- Those of the deliveries that a webhook's consumers hold, with what the end of an attempt needs.
SELECT sqlc.embed(d), e.occurred_at, e.trace_parent
FROM redial.deliveries d,
LATERAL (SELECT * FROM redial.events ev WHERE ev.id BETWEEN d.event_id AND d.event_id ORDER BY ev.id LIMIT 1) e
WHERE d.ctid = ANY(ARRAY(
    SELECT (SELECT seen.ctid FROM redial.deliveries seen WHERE seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1)
    FROM (SELECT unnest(@ids::text[]) AS id) v
))
  AND (d.webhook_id, d.stage) IS NOT DISTINCT FROM (@webhook_id::text, 'admitted');
