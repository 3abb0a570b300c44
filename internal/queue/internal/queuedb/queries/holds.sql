-- name: ListLanesToReopen :many
SELECT l.webhook_id FROM redial.lanes l
WHERE l.webhook_id > @after AND (@organization_id::text = '' OR l.organization_id = @organization_id)
ORDER BY l.webhook_id
LIMIT @max_rows;
