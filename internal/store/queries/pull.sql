-- name: InsertTemporaryWebhook :exec
INSERT INTO redial.temporary_webhooks (webhook_id, idle_timeout, pulled_at) VALUES (@webhook_id, @idle_timeout, @now);

-- name: NotePull :exec
UPDATE redial.temporary_webhooks SET pulled_at = @now WHERE webhook_id = @webhook_id;

-- name: ListIdleWebhooks :many
SELECT webhook_id FROM redial.temporary_webhooks WHERE pulled_at + idle_timeout < @now::timestamptz;

-- name: ListLanesToExpire :many
-- The lanes whose deliveries may wait without end: for a resume, or for a consumer. A consumer
-- cannot pull during the operator's hold, and after it has as long again to catch up.
SELECT l.webhook_id, sqlc.embed(p), o.retention
FROM redial.lanes l
JOIN redial.webhooks w ON w.id = l.webhook_id
JOIN redial.organizations o ON o.id = l.organization_id
JOIN redial.policies p ON p.name = coalesce(w.policy, o.policy, 'standard')
WHERE l.pending > 0 AND (l.status = 'paused' OR l.pull AND NOT EXISTS (
    SELECT FROM redial.holds h
    WHERE h.organization_id IN ('', l.organization_id) AND (h.released_at IS NULL OR h.released_at + (h.released_at - h.created_at) > @now::timestamptz)
));
