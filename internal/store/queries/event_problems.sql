-- name: AddEventProblems :exec
-- Nodes lock the rows in one order. A type whose problems had ended before since counts anew.
INSERT INTO redial.event_problems AS p (type, count, last_at, problem, organization_id)
SELECT v.type, v.count, v.last_at, CASE WHEN o.id IS NULL THEN '' ELSE v.problem END, coalesce(o.id, '')
FROM (
    SELECT unnest(@type::text[]) AS type, unnest(@count::bigint[]) AS count, unnest(@last_at::timestamptz[]) AS last_at,
        unnest(@problem::text[]) AS problem, unnest(@organization_id::text[]) AS organization_id
) v
LEFT JOIN redial.organizations o ON o.id = v.organization_id AND NOT o.deleted AND o.created_at <= v.last_at
    AND (SELECT x.erased_at >= v.last_at FROM redial.last_erasures x WHERE x.organization_id = o.id) IS NOT TRUE
ORDER BY v.type
ON CONFLICT (type) DO UPDATE
SET count = excluded.count + CASE WHEN p.last_at < @since::timestamptz THEN 0 ELSE p.count END,
    last_at = greatest(p.last_at, excluded.last_at),
    problem = CASE WHEN excluded.last_at >= p.last_at THEN excluded.problem ELSE p.problem END,
    organization_id = CASE WHEN excluded.last_at >= p.last_at THEN excluded.organization_id ELSE p.organization_id END;

-- name: NoteErasure :exec
INSERT INTO redial.last_erasures AS x (organization_id, erased_at)
SELECT o.id, @now::timestamptz FROM redial.organizations o WHERE o.id = @organization_id FOR KEY SHARE
ON CONFLICT (organization_id) DO UPDATE SET erased_at = greatest(x.erased_at, excluded.erased_at);

-- name: AwaitEventProblems :exec
-- Waits for the saves that are under way, and keeps out others until the transaction ends.
LOCK TABLE redial.event_problems IN SHARE ROW EXCLUSIVE MODE;

-- name: BlankEventProblems :exec
UPDATE redial.event_problems SET problem = '', organization_id = '' WHERE organization_id = @organization_id;

-- name: TrimEventProblems :exec
-- The catalog's types are kept first, so that a flood of unknown types does not hide them.
DELETE FROM redial.event_problems
WHERE type = ANY(ARRAY(
    SELECT p.type FROM redial.event_problems p
    WHERE p.last_at < @since OR p.type = ANY(ARRAY(
        SELECT x.type FROM redial.event_problems x
        ORDER BY (SELECT true FROM redial.event_types t WHERE t.name = x.type) NULLS LAST, x.last_at DESC, x.type
        OFFSET @max_rows
    ))
    FOR UPDATE SKIP LOCKED
));

-- name: ListEventProblems :many
SELECT * FROM redial.event_problems WHERE last_at >= @since ORDER BY last_at DESC, type LIMIT @max_rows;
