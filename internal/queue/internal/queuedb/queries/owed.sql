-- name: OweMissed :exec
-- Notes the events that pauses have missed. One with an ordering key gets its turn, as a delivery would.
INSERT INTO redial.owed (event_id, lane, position)
SELECT v.event_id, v.lane, CASE WHEN v.ordered THEN nextval('redial.positions') ELSE 0 END
FROM (SELECT unnest(@event_id::uuid[]) AS event_id, unnest(@lane::integer[]) AS lane, unnest(@ordered::boolean[]) AS ordered) v;

-- name: OweFailed :exec
-- Notes the events whose deliveries have failed. The failure of a replay or a resend does not
-- count if the event is acknowledged, or if its first attempt is still to come.
INSERT INTO redial.owed (event_id, lane, position)
SELECT v.event_id, v.lane, v.position
FROM (
    SELECT unnest(@event_id::uuid[]) AS event_id, unnest(@lane::integer[]) AS lane, unnest(@position::bigint[]) AS position,
           unnest(@automatic::boolean[]) AS automatic
) v
WHERE v.automatic OR NOT EXISTS (
    SELECT FROM redial.deliveries d
    WHERE (d.event_id, d.lane) BETWEEN (v.event_id, v.lane) AND (v.event_id, v.lane)
      AND (d.status = 'delivered' OR d.status = 'pending' AND d.trigger = 'publish') IS TRUE
)
ON CONFLICT DO NOTHING;

-- name: PassOwed :exec
-- Passes owed events to the replay that has queued them, or back from one that has not got
-- them through. A recovery reads only those that no running replay has.
UPDATE redial.owed o SET replay_id = v.to_replay
FROM (
    SELECT unnest(@event_id::uuid[]) AS event_id, unnest(@lane::integer[]) AS lane,
           unnest(@from_replay::text[]) AS from_replay, unnest(@to_replay::text[]) AS to_replay
) v
WHERE o.ctid = (
    SELECT seen.ctid FROM redial.owed seen WHERE (seen.event_id, seen.lane) BETWEEN (v.event_id, v.lane) AND (v.event_id, v.lane) ORDER BY seen.event_id LIMIT 1
) AND v.from_replay IN ('', o.replay_id);

-- name: ClearOwed :exec
-- Notes that the webhooks have acknowledged these events.
WITH v AS (SELECT unnest(@event_id::uuid[]) AS event_id, unnest(@lane::integer[]) AS lane),
cleared AS (
    DELETE FROM redial.owed o USING v
    WHERE o.ctid = (
        SELECT seen.ctid FROM redial.owed seen WHERE (seen.event_id, seen.lane) BETWEEN (v.event_id, v.lane) AND (v.event_id, v.lane) ORDER BY seen.event_id LIMIT 1
    )
)
UPDATE redial.failed_attempts f SET mended = true
WHERE f.ctid = ANY(ARRAY(
    SELECT failure.ctid FROM v, LATERAL (
        SELECT seen.ctid FROM redial.failed_attempts seen
        WHERE (seen.event_id, seen.lane) BETWEEN (v.event_id, v.lane) AND (v.event_id, v.lane) AND seen.mended IS NOT TRUE
        ORDER BY seen.event_id
        OFFSET 0
    ) failure
));
