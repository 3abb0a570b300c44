-- name: ListHeldLanes :many
-- While no hold is in place, this reads one page of an empty index and nothing else.
SELECT l.webhook_id FROM redial.lanes l
WHERE (SELECT true FROM redial.holds_in_place LIMIT 1) AND l.webhook_id = ANY(@webhook_ids::text[])
  AND (SELECT true FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id) LIMIT 1);

-- name: ListLanesToReopen :many
SELECT l.webhook_id FROM redial.lanes l
WHERE l.webhook_id > @after AND (@organization_id::text = '' OR l.organization_id = @organization_id)
ORDER BY l.webhook_id
LIMIT @max_rows;
