-- name: ListEventWebhooks :many
-- The webhooks that an event's organization had when the event was published, in the
-- order of its filter verdicts.
SELECT h.webhook_id, (h.events && @subscriptions::text[])::boolean AS subscribed,
       (h.webhook_id = ANY(ARRAY(SELECT s.webhook_id FROM redial.skips s WHERE s.event_id = @event_id)))::boolean AS paused,
       (h.webhook_id = ANY(ARRAY(SELECT d.webhook_id FROM redial.deliveries d WHERE d.event_id = @event_id AND d.trigger = 'publish')))::boolean AS queued,
       (SELECT count(*) = 0 FROM redial.webhooks w WHERE w.id = h.webhook_id)::boolean AS deleted
FROM redial.events e
JOIN redial.subscription_history h ON h.organization_id = e.organization_id
WHERE e.id = @event_id AND CASE
    WHEN e.routing_version IS NULL THEN tstzrange(h.since, greatest(h.since, coalesce(h.until, 'infinity'))) @> e.created_at
    ELSE int8range(h.since_version, h.until_version) @> e.routing_version
END
ORDER BY h.webhook_id;

-- name: ListEventsToPreview :many
-- The newest events that match subscriptions, among an organization's newest max_scanned.
SELECT recent.id, recent.type, recent.created_at
FROM (
    SELECT e.id, e.type, e.created_at FROM redial.events e
    WHERE e.organization_id = @organization_id AND e.id >= @from_id
    ORDER BY e.id DESC
    LIMIT @max_scanned
) recent
WHERE recent.type = ANY(@types::text[]) OR recent.type ^@ ANY(@prefixes::text[])
ORDER BY recent.id DESC
LIMIT @max_rows;

-- name: SweepSubscriptionHistory :exec
-- Deletes the rows that ended before their organization's oldest event, both by version and
-- by time. The hour allows for an event that was routed before an edit and stored after it.
DELETE FROM redial.subscription_history h
WHERE h.organization_id = ANY(@organization_ids::text[]) AND h.until < sqlc.arg(now)::timestamptz - interval '1 hour'
  AND (
      SELECT e.routing_version < h.until_version OR e.created_at < h.until + interval '1 hour'
      FROM redial.events e WHERE e.organization_id = h.organization_id
      ORDER BY e.id
      LIMIT 1
  ) IS NOT TRUE;
