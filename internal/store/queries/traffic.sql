-- name: AddTraffic :exec
-- Adds minutes' totals to those minutes and to their hours. Every node writes the rows in
-- the same order, so none deadlocks.
INSERT INTO redial.traffic AS t (step, start, failure_reason, status_code, events, attempts, duration_ms)
SELECT s.step, date_bin(s.step, v.start, 'epoch'), v.failure_reason, v.status_code, sum(v.events), sum(v.attempts), sum(v.duration_ms)
FROM (
    SELECT unnest(@start::timestamptz[]) AS start, unnest(@failure_reason::text[]) AS failure_reason, unnest(@status_code::integer[]) AS status_code,
           unnest(@events::bigint[]) AS events, unnest(@attempts::bigint[]) AS attempts, unnest(@duration_ms::bigint[]) AS duration_ms
) v, (VALUES (interval '1 minute'), (interval '1 hour')) s (step)
GROUP BY 1, 2, 3, 4
ORDER BY 1, 2, 3, 4
ON CONFLICT (step, start, failure_reason, status_code) DO UPDATE
SET events = t.events + excluded.events, attempts = t.attempts + excluded.attempts, duration_ms = t.duration_ms + excluded.duration_ms;

-- name: ListTraffic :many
SELECT start, failure_reason, status_code, events, attempts, duration_ms FROM redial.traffic
WHERE step = @step AND start >= @since AND start <= @until
ORDER BY start;

-- name: SweepTraffic :exec
DELETE FROM redial.traffic WHERE step = @step AND start < @before;
