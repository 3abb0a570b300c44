-- name: TakeFromOutbox :many
-- A node that has read the same rows waits here, and then gets only those that are
-- left. So each event is published once, and after those before it.
DELETE FROM redial.outbox
WHERE id = ANY(ARRAY(SELECT x.id FROM redial.outbox x WHERE x.id = ANY(@ids::bigint[]) ORDER BY x.id FOR UPDATE))
RETURNING id;

-- name: PinOrganizations :many
-- Keeps organizations from being deleted until the transaction ends, so that an
-- erasure misses nothing that the transaction writes.
SELECT o.id, (SELECT r.revision FROM redial.current_revisions r WHERE r.organization_id = o.id) AS revision
FROM redial.organizations o
WHERE o.id = ANY(@ids::text[]) AND NOT o.deleted
FOR KEY SHARE;

-- name: FindEventsByKey :many
SELECT e.id, e.organization_id, e.idempotency_key, e.type, e.withdrawn, sha256(e.data) AS digest,
       (SELECT count(*) FILTER (WHERE d.trigger = 'publish') FROM redial.deliveries d WHERE d.event_id = e.id)::integer AS delivery_count,
       (e.created_at >= sqlc.arg(now)::timestamptz - o.retention
            OR redial.deliveries_ended_at(e.id) >= sqlc.arg(now)::timestamptz - o.retention)::boolean AS kept
FROM (SELECT DISTINCT unnest(@organization_id::text[]) AS organization_id, unnest(@idempotency_key::text[]) AS idempotency_key) v,
-- LIMIT keeps these lookups for each key, however small the tables were when planned.
LATERAL (
    SELECT * FROM redial.events k
    WHERE k.idempotency_key <> '' AND k.idempotency_key = v.idempotency_key AND k.organization_id = v.organization_id
    LIMIT 1
) e,
LATERAL (SELECT org.retention FROM redial.organizations org WHERE org.id = e.organization_id LIMIT 1) o;

-- name: FreeKeys :exec
UPDATE redial.events e SET idempotency_key = ''
FROM (SELECT unnest(@ids::text[]) AS id) v
WHERE e.ctid = (SELECT seen.ctid FROM redial.events seen WHERE seen.id BETWEEN v.id AND v.id ORDER BY seen.id LIMIT 1);

-- name: InsertEvents :exec
-- Arrays cannot be ragged, so each event's tags come as a JSON array, or as NULL if it has none.
INSERT INTO redial.events (id, organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key, trace_parent, created_at, kept_from,
                           skips_recorded, routing_version, filter_verdicts)
SELECT v.id, v.organization_id, v.type, v.occurred_at, v.data, ARRAY(SELECT jsonb_array_elements_text(v.tags)),
       v.idempotency_key, v.ordering_key, v.trace_parent, @now::timestamptz, @now::timestamptz, true, v.routing_version, v.filter_verdicts
FROM (
    SELECT unnest(@id::text[]) AS id,
           unnest(@organization_id::text[]) AS organization_id,
           unnest(@type::text[]) AS type,
           unnest(@occurred_at::timestamptz[]) AS occurred_at,
           unnest(@data::bytea[]) AS data,
           unnest(@tags::jsonb[]) AS tags,
           unnest(@idempotency_key::text[]) AS idempotency_key,
           unnest(@ordering_key::text[]) AS ordering_key,
           unnest(@trace_parent::text[]) AS trace_parent,
           unnest(@routing_version::bigint[]) AS routing_version,
           unnest(@filter_verdicts::bytea[]) AS filter_verdicts
) v;
