-- name: ListWebhooksWithFailures :many
SELECT l.webhook_id, l.number AS lane, o.retention
FROM redial.lanes l JOIN redial.organizations o ON o.id = l.organization_id
WHERE l.status <> 'paused' AND (@organization_id::text = '' OR l.organization_id = @organization_id)
  AND (SELECT true FROM redial.failed_attempts f WHERE f.lane = l.number AND NOT f.mended AND f.id >= @from_id AND f.id < @before LIMIT 1);

-- name: ListEventsToRetry :many
-- A page of the events that a webhook is owed and is not about to be sent, each at its
-- earliest matching failure in a range, so that no two pages share one.
SELECT f.id, f.event_id
FROM redial.failed_attempts f
WHERE f.lane = @lane AND NOT f.mended AND f.id > @after AND f.id < @before AND @failure_reason::text IN ('', f.failure_reason)
  AND (
      SELECT bool_and(other.id >= f.id OR other.id < @from_id OR @failure_reason::text NOT IN ('', other.failure_reason))
      FROM redial.failed_attempts other WHERE (other.event_id, other.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane)
  )
  AND (SELECT true FROM redial.owed o WHERE (o.event_id, o.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane))
  AND (
      SELECT bool_and(q.stage = 'retrying' AND q.due_at > @now::timestamptz) FROM redial.queue q WHERE (q.event_id, q.lane) BETWEEN (f.event_id, f.lane) AND (f.event_id, f.lane)
  ) IS NOT FALSE
  AND (SELECT true FROM redial.withdrawals x WHERE x.event_id = f.event_id) IS NULL
ORDER BY f.id
LIMIT @max_rows;

-- name: ListEventsToWithdraw :many
-- A page of the kept events that have one of the ids or, given none, one of the types or prefixes.
SELECT e.id
FROM redial.events e, LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.position = e.organization OFFSET 0) o
WHERE e.id > @after AND e.id < @before
  AND CASE WHEN cardinality(@ids::uuid[]) > 0 THEN e.id = ANY(@ids::uuid[]) ELSE e.type = ANY(@types::text[]) OR e.type ^@ ANY(@prefixes::text[]) END
  AND (@organization::bigint = 0 OR e.organization = @organization)
  AND (@spared_prefix::text = '' OR NOT starts_with(e.type, @spared_prefix::text))
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.is_kept(e.id, sqlc.arg(now)::timestamptz))
ORDER BY e.id
LIMIT @max_rows;

-- name: ListReached :many
-- For each webhook that has acknowledged some of the events, how many. Every row also
-- says how many of the events were acknowledged anywhere.
WITH acknowledged AS (
    SELECT DISTINCT d.event_id, d.lane FROM redial.ended_deliveries d WHERE d.event_id = ANY(@event_ids::uuid[]) AND d.status IS NOT DISTINCT FROM 'delivered'
)
SELECT l.organization_id, l.webhook_id, count(*) AS count, (SELECT count(DISTINCT x.event_id) FROM acknowledged x) AS events
FROM acknowledged a JOIN redial.lanes l ON l.number = a.lane
GROUP BY l.organization_id, l.webhook_id;

-- name: ListMaybeReached :many
-- The same for the webhooks that may have an event and have not acknowledged it.
WITH unanswered AS (
    SELECT q.event_id, q.lane FROM redial.queue q WHERE q.event_id = ANY(@event_ids::uuid[]) AND q.stage IS NOT DISTINCT FROM 'admitted'
    UNION
    SELECT f.event_id, f.lane FROM redial.failed_attempts f
    WHERE f.event_id = ANY(@event_ids::uuid[]) AND (f.failure_reason IN ('response_timeout', 'connection', 'lease_expired') OR f.status_code = 504)
    EXCEPT
    SELECT d.event_id, d.lane FROM redial.ended_deliveries d WHERE d.event_id = ANY(@event_ids::uuid[]) AND d.status IS NOT DISTINCT FROM 'delivered'
)
SELECT l.organization_id, l.webhook_id, count(*) AS count, (SELECT count(DISTINCT x.event_id) FROM unanswered x) AS events
FROM unanswered u JOIN redial.lanes l ON l.number = u.lane
GROUP BY l.organization_id, l.webhook_id;

-- name: CountWithdrawn :one
-- Leaves out an event whose withdrawal was cut off before it had ended the deliveries, so that
-- a caller sees that there is still something to do.
SELECT count(*) FROM redial.withdrawals w
WHERE w.event_id = ANY(@event_ids::uuid[]) AND (
    SELECT true FROM redial.queue d
    WHERE d.event_id = w.event_id AND NOT (d.stage = 'admitted' AND d.withdrawn) AND (SELECT true FROM redial.lanes l WHERE l.number = d.lane)
    ORDER BY d.event_id, d.lane LIMIT 1
) IS NULL;

-- name: MarkEventsWithdrawn :many
-- Returns how many each organization has that were not marked before. A row of owed that a commit has locked
-- is left to the sweep, since waiting for it could deadlock.
WITH pinned AS (
    SELECT e.id, e.organization FROM redial.events e WHERE e.id = ANY(@ids::uuid[]) ORDER BY e.id FOR KEY SHARE
), marked AS (
    INSERT INTO redial.withdrawals SELECT p.id FROM pinned p ON CONFLICT DO NOTHING RETURNING event_id
), unowed AS (
    DELETE FROM redial.owed WHERE ctid = ANY(ARRAY(SELECT o.ctid FROM redial.owed o WHERE o.event_id = ANY(@ids::uuid[]) FOR UPDATE SKIP LOCKED))
)
SELECT (SELECT o.id FROM redial.organizations o WHERE o.position = e.organization) AS organization_id, count(*)
FROM pinned e
WHERE e.id IN (SELECT m.event_id FROM marked m)
GROUP BY e.organization;

-- name: ReadInIndexOrder :exec
-- For the rest of the transaction, makes a query with costly conditions stop at its limit.
-- The planner expects few rows to pass them, so it would test them all and then sort.
SELECT set_config('enable_sort', 'off', true);
