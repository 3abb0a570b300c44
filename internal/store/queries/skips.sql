-- name: ListEventWebhooks :many
-- The webhooks that an event's organization had when the event was published, in the
-- order of its filter verdicts.
SELECT h.webhook_id, (h.events && @subscriptions::text[])::boolean AS subscribed,
       (h.webhook_id = ANY(ARRAY(
           SELECT (SELECT l.webhook_id FROM redial.lanes l WHERE l.number = d.lane) FROM redial.deliveries d WHERE d.event_id = @event_id AND d.trigger = 'publish'
       )) IS TRUE)::boolean AS queued,
       (SELECT count(*) = 0 FROM redial.webhooks w WHERE w.id = h.webhook_id)::boolean AS deleted
FROM redial.events e
JOIN redial.subscription_history h ON h.organization_id = @organization_id
WHERE e.id = @event_id AND CASE
    WHEN e.routing_version IS NULL THEN tstzrange(h.since, greatest(h.since, coalesce(h.until, 'infinity'))) @> e.created_at
    ELSE int8range(h.since_version, h.until_version) @> e.routing_version
END
ORDER BY h.webhook_id;

-- name: ListEventsToPreview :many
-- An organization's newest events that match subscriptions. It steps through the index from
-- type to type under each prefix, so that a flood of one type does not hide a rare one. A prefix
-- may have too many types for that, so it adds those of the newest events.
WITH RECURSIVE prefixed (prefix, type) AS (
    SELECT v.prefix, (SELECT min(e.type) FROM redial.events e WHERE e.organization = @organization AND e.type >= v.prefix AND e.type <> '')
    FROM (SELECT unnest(@prefixes::text[]) AS prefix) v
    UNION ALL
    SELECT p.prefix, (SELECT min(e.type) FROM redial.events e WHERE e.organization = @organization AND e.type > p.type AND e.type <> '')
    FROM prefixed p WHERE p.type ^@ p.prefix
)
SELECT recent.id, recent.type, recent.created_at, recent.tags, recent.channels
FROM (
    SELECT unnest(@types::text[]) AS name
    UNION (SELECT p.type FROM prefixed p LIMIT @max_types)
    UNION (SELECT e.type FROM redial.events e WHERE e.organization = ANY(ARRAY[@organization::bigint]) ORDER BY e.organization DESC, e.id DESC LIMIT @max_types)
) t,
LATERAL (
    SELECT e.id, e.type, e.created_at, e.tags, e.channels FROM redial.events e
    WHERE e.organization = @organization AND e.type = t.name AND e.type <> '' AND NOT e.erased
      AND redial.moment(e.id) >= redial.moment(@from_id::uuid) AND e.id >= @from_id::uuid
    ORDER BY redial.moment(e.id) DESC, e.id DESC
    LIMIT @max_rows
) recent
WHERE t.name = ANY(@types::text[]) OR t.name ^@ ANY(CASE WHEN t.name ^@ 'redial.webhook.' THEN @health_prefixes::text[] ELSE @prefixes::text[] END)
ORDER BY recent.id DESC
LIMIT @max_rows;

-- name: SweepSubscriptionHistory :exec
-- Deletes the rows that ended before their organization's oldest event, both by version and
-- by time. The hour allows for an event that was routed before an edit and stored after it.
DELETE FROM redial.subscription_history h
WHERE h.organization_id = ANY(@organization_ids::text[]) AND h.until < sqlc.arg(now)::timestamptz - interval '1 hour'
  AND (
      SELECT e.routing_version < h.until_version OR e.created_at < h.until + interval '1 hour'
      FROM redial.events e WHERE e.organization = (SELECT o.position FROM redial.organizations o WHERE o.id = h.organization_id)
      ORDER BY e.id
      LIMIT 1
  ) IS NOT TRUE;
