-- name: InsertTemporaryWebhook :exec
INSERT INTO redial.temporary_webhooks (webhook_id, idle_timeout, pulled_at) VALUES (@webhook_id, @idle_timeout, @now);

-- name: NotePull :exec
UPDATE redial.temporary_webhooks SET pulled_at = @now WHERE webhook_id = @webhook_id;

-- name: ListIdleWebhooks :many
SELECT webhook_id FROM redial.temporary_webhooks WHERE pulled_at + idle_timeout < @now::timestamptz;
