-- name: ListWebhooksWithFailures :many
SELECT l.webhook_id, o.retention
FROM redial.lanes l JOIN redial.organizations o ON o.id = l.organization_id
WHERE l.status <> 'paused' AND (@organization_id::text = '' OR l.organization_id = @organization_id)
  AND (SELECT true FROM redial.attempts a WHERE a.webhook_id = l.webhook_id AND a.outstanding AND a.id >= @from_id AND a.id < @before LIMIT 1);

-- name: ListEventsToRetry :many
-- A page of the events that a webhook has not acknowledged and is not about to be sent,
-- each at its earliest matching failure in a range, so that no two pages share one.
SELECT a.id, a.event_id
FROM redial.attempts a
WHERE a.webhook_id = @webhook_id AND a.outstanding AND a.id > @after AND a.id < @before
  AND a.id = (
      SELECT min(other.id) FILTER (WHERE other.id >= @from_id AND @failure_reason::text IN ('', other.failure_reason))
      FROM redial.attempts other
      WHERE (other.event_id, other.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id)
  )
  AND (
      SELECT bool_and(d.stage = 'snoozed' OR d.status IN ('failed', 'cancelled')) FROM redial.deliveries d
      WHERE (d.event_id, d.webhook_id) BETWEEN (a.event_id, a.webhook_id) AND (a.event_id, a.webhook_id)
  )
  AND NOT (SELECT e.withdrawn FROM redial.events e WHERE e.id BETWEEN a.event_id AND a.event_id ORDER BY e.id LIMIT 1)
ORDER BY a.id
LIMIT @max_rows;

-- name: ListEventsToWithdraw :many
-- A page of the kept events that have one of the ids or, given none, one of the types or prefixes.
SELECT e.id
FROM redial.events e JOIN redial.organizations o ON o.id = e.organization_id
WHERE e.id > @after AND e.id < @before
  AND CASE WHEN cardinality(@ids::text[]) > 0 THEN e.id = ANY(@ids::text[]) ELSE e.type = ANY(@types::text[]) OR e.type ^@ ANY(@prefixes::text[]) END
  AND (@organization_id::text = '' OR e.organization_id = @organization_id)
  AND (@spared_prefix::text = '' OR NOT starts_with(e.type, @spared_prefix::text))
  AND (e.created_at >= sqlc.arg(now)::timestamptz - o.retention OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)
ORDER BY e.id
LIMIT @max_rows;

-- name: ListReached :many
-- For each webhook that has acknowledged some of the events, how many. Every row also
-- says how many of the events were acknowledged anywhere.
WITH acknowledged AS (
    SELECT e.organization_id, e.id, d.webhook_id
    FROM redial.events e,
    LATERAL (SELECT DISTINCT de.webhook_id FROM redial.deliveries de WHERE de.event_id = e.id AND de.status = 'delivered') d
    WHERE e.id = ANY(@event_ids::text[])
)
SELECT a.organization_id, a.webhook_id, count(*) AS count, (SELECT count(DISTINCT x.id) FROM acknowledged x) AS events
FROM acknowledged a
GROUP BY a.organization_id, a.webhook_id;

-- name: MarkEventsWithdrawn :many
-- Returns how many of the events each organization has.
WITH marked AS (UPDATE redial.events SET withdrawn = true WHERE id = ANY(@ids::text[]) AND NOT withdrawn)
SELECT e.organization_id, count(*) FROM redial.events e WHERE e.id = ANY(@ids::text[]) GROUP BY e.organization_id;

-- name: ListIdleDeliveries :many
-- The pending deliveries of these events that are not in flight.
SELECT d.* FROM redial.deliveries d
WHERE d.event_id = ANY(@event_ids::text[]) AND d.stage NOT IN ('admitted', 'finished')
  AND (SELECT true FROM redial.lanes l WHERE l.webhook_id = d.webhook_id)
LIMIT @max_rows;

-- name: ReadInIndexOrder :exec
-- For the rest of the transaction, makes a query with costly conditions stop at its limit.
-- The planner expects few rows to pass them, so it would test them all and then sort.
SELECT set_config('enable_sort', 'off', true);
