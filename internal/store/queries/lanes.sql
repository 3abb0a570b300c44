-- name: ListLanesInTrouble :many
-- A held webhook has no chance to succeed, so it is left out.
SELECT sqlc.embed(l), sqlc.embed(p),
       (SELECT coalesce(range_agg(h.past), '{}') FROM redial.holds h
        WHERE h.organization_id IN ('', l.organization_id))::tstzmultirange AS past_holds
FROM redial.lanes l
JOIN redial.webhooks w ON w.id = l.webhook_id
JOIN redial.organizations o ON o.id = l.organization_id
JOIN redial.policies p ON p.name = coalesce(w.policy, o.policy, 'standard')
WHERE l.status = @status AND l.status <> 'active'
  AND NOT EXISTS (SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id));
