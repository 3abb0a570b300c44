-- name: ListLanesToReopen :many
SELECT l.number FROM redial.lanes l
WHERE l.number > @after AND (@organization_id::text = '' OR l.organization_id = @organization_id)
ORDER BY l.number
LIMIT @max_rows;
