-- name: InsertWebhook :exec
INSERT INTO redial.webhooks (
    id, organization_id, request_id, kind, url, description, events, channels, filter, ordered, header_names, body_format, policy,
    external_id, settings, encryption_key_id, credentials, created_at, updated_at
) VALUES (
    @id, @organization_id, @request_id, @kind, @url, @description, @events, @channels, @filter, @ordered, coalesce(@header_names::text[], '{}'), @body_format,
    nullif(@policy::text, ''), @external_id, @settings, @encryption_key_id, @credentials, @now, @now
);

-- name: UpdateWebhook :exec
UPDATE redial.webhooks
SET url = @url, description = @description, events = @events, channels = @channels, filter = @filter, ordered = @ordered,
    header_names = coalesce(@header_names::text[], '{}'), external_id = @external_id,
    policy = nullif(@policy::text, ''), settings = @settings, encryption_key_id = @encryption_key_id, credentials = @credentials,
    updated_at = @now
WHERE id = @id;

-- name: DeleteWebhooks :exec
DELETE FROM redial.webhooks WHERE id = ANY(@ids::text[]);

-- name: GetWebhook :one
SELECT sqlc.embed(w), sqlc.embed(l)
FROM redial.webhooks w JOIN redial.lanes l ON l.webhook_id = w.id
WHERE w.id = @id;

-- name: GetWebhookIDByRequest :one
SELECT id FROM redial.webhooks
WHERE organization_id = @organization_id AND request_id = @request_id AND request_id <> '';

-- name: ListWebhookIDs :many
SELECT id FROM redial.webhooks WHERE organization_id = @organization_id;

-- name: CountWebhooks :one
SELECT count(*) FROM redial.webhooks WHERE organization_id = @organization_id;

-- name: ListWebhooks :many
SELECT sqlc.embed(w), sqlc.embed(l)
FROM redial.webhooks w JOIN redial.lanes l ON l.webhook_id = w.id
WHERE w.id < @before
  AND (@organization_id::text = '' OR w.organization_id = @organization_id)
  AND (@status::text = '' OR l.status = @status)
  AND (@external_id::text = '' OR w.id = ANY(ARRAY(
    SELECT n.id FROM redial.webhooks n
    WHERE n.external_id = @external_id AND n.external_id <> '' AND (@organization_id::text = '' OR n.organization_id = @organization_id)
  )))
ORDER BY w.id DESC
LIMIT @max_rows;

-- name: ListRevisions :many
SELECT * FROM redial.current_revisions WHERE organization_id = ANY(@organization_ids::text[]);

-- name: ListSubscribers :many
-- The webhooks of those of the organizations whose revision is not the one that the caller knows.
SELECT w.id, w.organization_id, w.events, w.channels, w.filter, w.ordered, (SELECT l.number FROM redial.lanes l WHERE l.webhook_id = w.id) AS lane,
       (SELECT v.routing_version FROM redial.revisions v WHERE v.organization_id = o.id) AS routing_version
FROM (SELECT unnest(@organization_id::text[]) AS id, unnest(@known_revision::bigint[]) AS known_revision) o,
LATERAL (
    SELECT * FROM redial.webhooks hook
    WHERE hook.organization_id = o.id AND o.known_revision <> (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = o.id)
    OFFSET 0
) w;

-- name: ListTargets :many
-- What an attempt needs to know of its webhook.
SELECT sqlc.embed(w), octet_length(w::text)::integer AS size, sqlc.embed(p),
       (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = w.organization_id) AS revision,
       (SELECT count(*) > 0 FROM redial.holds_in_place h WHERE h.organization_id IN ('', w.organization_id))::boolean AS held,
       (SELECT coalesce(range_agg(h.past), '{}') FROM redial.holds h
        WHERE h.organization_id IN ('', w.organization_id))::tstzmultirange AS past_holds
FROM redial.webhooks w
CROSS JOIN LATERAL (SELECT org.policy FROM redial.organizations org WHERE org.id = w.organization_id LIMIT 1) o
JOIN redial.policies p ON p.name = coalesce(w.policy, o.policy, 'standard')
WHERE w.id = ANY(@ids::text[]);

-- name: ListKeysInUse :many
SELECT encryption_key_id, count(*) AS webhooks FROM redial.webhooks GROUP BY encryption_key_id;

-- name: ListCredentialsUnderOtherKeys :many
SELECT * FROM redial.webhooks
WHERE encryption_key_id <> @encryption_key_id AND id > @after
ORDER BY id
LIMIT 1000;

-- name: ReplaceCredentials :exec
-- Changes no row if an edit got there first.
UPDATE redial.webhooks
SET encryption_key_id = @encryption_key_id, credentials = @credentials
WHERE id = @id AND credentials = @previous;

-- name: TakeUnconvertedCredentials :many
-- Waits for the rows that another node has taken, so no rows means that all are converted.
DELETE FROM redial.unconverted_credentials
WHERE webhook_id = ANY(ARRAY(SELECT u.webhook_id FROM redial.unconverted_credentials u ORDER BY u.webhook_id LIMIT 100 FOR UPDATE))
RETURNING *;
