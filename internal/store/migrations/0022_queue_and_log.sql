-- +goose Up

-- This migration copies events, deliveries and attempts into new tables, and then puts those
-- in the place of the old ones. It is one transaction, so an interruption undoes all of it.
-- Until the last step, applications can go on calling redial.publish, which only reads them.
-- schema.sql explains the new tables.

SET LOCAL work_mem = '64MB';
SET LOCAL maintenance_work_mem = '256MB';
SET LOCAL jit = off;

-- If the program is killed, PostgreSQL would otherwise notice only when the statement ends.
-- +goose StatementBegin
DO $$ BEGIN
    SET LOCAL client_connection_check_interval = '1s';
EXCEPTION WHEN invalid_parameter_value THEN
    NULL; -- Not every operating system can check.
END $$;
-- +goose StatementEnd

-- This mode excludes itself. So a repeat waits here, with no lock that an interrupted run needs in order to end.
LOCK TABLE redial.events, redial.deliveries, redial.attempts, redial.skips IN SHARE ROW EXCLUSIVE MODE;

-- Returns the 128 bits of an id such as evt_01J…, whose last 26 characters are base 32.
-- +goose StatementBegin
CREATE FUNCTION redial.id_bits(id text) RETURNS uuid
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    d bytea := convert_to(id, 'UTF8');
    -- The value of each character, by its code.
    v constant bytea := decode(repeat('00', 48) || '00010203040506070809' || repeat('00', 7) || '0a0b0c0d0e0f101100121300141500161718191a001b1c1d1e1f', 'hex');
    middle bigint := get_byte(v, get_byte(d, 17));
BEGIN
    RETURN encode(
        int8send(get_byte(v, get_byte(d, 4))::bigint << 5 | get_byte(v, get_byte(d, 5)) << 5 | get_byte(v, get_byte(d, 6)) << 5
            | get_byte(v, get_byte(d, 7)) << 5 | get_byte(v, get_byte(d, 8)) << 5 | get_byte(v, get_byte(d, 9)) << 5
            | get_byte(v, get_byte(d, 10)) << 5 | get_byte(v, get_byte(d, 11)) << 5 | get_byte(v, get_byte(d, 12)) << 5
            | get_byte(v, get_byte(d, 13)) << 5 | get_byte(v, get_byte(d, 14)) << 5 | get_byte(v, get_byte(d, 15)) << 5
            | get_byte(v, get_byte(d, 16)) << 1 | (middle >> 4))
        || int8send(middle << 5 | get_byte(v, get_byte(d, 18)) << 5 | get_byte(v, get_byte(d, 19)) << 5
            | get_byte(v, get_byte(d, 20)) << 5 | get_byte(v, get_byte(d, 21)) << 5 | get_byte(v, get_byte(d, 22)) << 5
            | get_byte(v, get_byte(d, 23)) << 5 | get_byte(v, get_byte(d, 24)) << 5 | get_byte(v, get_byte(d, 25)) << 5
            | get_byte(v, get_byte(d, 26)) << 5 | get_byte(v, get_byte(d, 27)) << 5 | get_byte(v, get_byte(d, 28)) << 5
            | get_byte(v, get_byte(d, 29))), 'hex')::uuid;
END
$$;
-- +goose StatementEnd

-- Passes a row, and says so after each 100,000.
CREATE SEQUENCE redial.copied_rows CACHE 1000;
-- +goose StatementBegin
CREATE FUNCTION redial.report(what text, copied bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%: % so far', what, copied;
    RETURN true;
END
$$;
-- +goose StatementEnd

CREATE TYPE redial.stage AS ENUM ('blocked', 'waiting', 'replaying', 'retrying', 'admitted');
CREATE TYPE redial.status AS ENUM ('pending', 'delivered', 'failed', 'cancelled');
CREATE TYPE redial.trigger AS ENUM ('publish', 'replay', 'resend');

DROP TRIGGER log_pause ON redial.lanes;
DROP FUNCTION redial.log_pause;
ALTER TABLE redial.lanes
    DROP CONSTRAINT lanes_pkey,
    ADD COLUMN number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ADD CONSTRAINT lanes_by_webhook UNIQUE (webhook_id),
    ALTER COLUMN webhook_id SET NOT NULL,
    DROP COLUMN front, DROP COLUMN front_id, DROP COLUMN replay_front, DROP COLUMN replay_front_id,
    ADD COLUMN replaying bigint NOT NULL DEFAULT 0,
    ADD COLUMN retrying bigint NOT NULL DEFAULT 0,
    ADD COLUMN waiting_front uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    ADD COLUMN replaying_front uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    ADD COLUMN retrying_front uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    ADD COLUMN retrying_front_at timestamptz NOT NULL DEFAULT 'epoch',
    ADD COLUMN pulled_at timestamptz;
ANALYZE redial.lanes;

DO $$ BEGIN RAISE NOTICE 'step 1 of 6: copying events'; END $$;

CREATE TABLE redial.new_events (
    id              uuid NOT NULL,
    organization    bigint NOT NULL,
    created_at      timestamptz NOT NULL,
    occurred_at     timestamptz NOT NULL,
    routing_version bigint,
    size            integer NOT NULL,
    erased          boolean NOT NULL DEFAULT false,
    type            text COLLATE "C" NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL,
    ordering_key    text COLLATE "C" NOT NULL,
    trace_parent    text NOT NULL,
    tags            text[],
    missed_by       text[],
    filter_verdicts bytea,
    digest          bytea NOT NULL,
    data            bytea NOT NULL
);
-- Data stays as it is stored. Only a node can compress it in the way that nodes read.
INSERT INTO redial.new_events
SELECT redial.id_bits(e.id), o.position, e.created_at, e.occurred_at, e.routing_version, octet_length(e.data), e.erased, e.type,
       e.idempotency_key, e.ordering_key, e.trace_parent, nullif(e.tags, '{}'), CASE WHEN e.skips_recorded THEN missed.webhook_ids END, e.filter_verdicts,
       CASE WHEN e.erased THEN '' ELSE substr(sha256(e.data), 1, 16) END, e.data
FROM redial.events e
JOIN redial.organizations o ON o.id = e.organization_id
LEFT JOIN (SELECT event_id, array_agg(webhook_id) AS webhook_ids FROM redial.skips GROUP BY event_id) missed ON missed.event_id = e.id
WHERE e.id IS NOT NULL AND (nextval('redial.copied_rows') % 100000 <> 0 OR redial.report('rows copied', currval('redial.copied_rows')));
ALTER TABLE redial.new_events ALTER COLUMN data SET STORAGE EXTERNAL;

CREATE TABLE redial.withdrawals (event_id uuid PRIMARY KEY);
INSERT INTO redial.withdrawals SELECT redial.id_bits(e.id) FROM redial.events e JOIN redial.organizations o ON o.id = e.organization_id WHERE e.withdrawn;

DO $$ BEGIN RAISE NOTICE 'step 2 of 6: copying deliveries that have ended'; END $$;

CREATE TABLE redial.ended_deliveries (
    id                uuid NOT NULL,
    event_id          uuid NOT NULL,
    finished_at       timestamptz NOT NULL,
    lane              integer NOT NULL,
    status            redial.status NOT NULL,
    trigger           redial.trigger NOT NULL,
    attempt_count     integer NOT NULL,
    attempt_id        uuid,
    duration_ms       integer NOT NULL,
    status_code       smallint NOT NULL,
    body_truncated    boolean NOT NULL,
    headers_truncated boolean NOT NULL,
    event_type        text COLLATE "C" NOT NULL,
    replay_id         text COLLATE "C" NOT NULL,
    end_reason        text NOT NULL,
    url               text NOT NULL,
    response_headers  json,
    response_body     bytea NOT NULL
);
INSERT INTO redial.ended_deliveries
SELECT redial.id_bits(d.id), redial.id_bits(d.event_id), d.finished_at, l.number, d.status::redial.status, d.trigger::redial.trigger, d.attempt_count,
       redial.id_bits(a.id), coalesce(a.duration_ms, 0), coalesce(a.response_status_code, 0),
       coalesce(a.response_body_truncated, octet_length(a.response_body) = 4096, false), coalesce(a.response_headers_truncated, false),
       d.event_type, d.replay_id, d.end_reason, coalesce(a.url, ''), a.response_headers, coalesce(a.response_body, '')
FROM redial.deliveries d
JOIN redial.lanes l ON l.webhook_id = d.webhook_id
LEFT JOIN redial.attempts a ON a.delivery_id = d.id AND a.status = 'delivered'
WHERE d.stage = 'finished' AND (nextval('redial.copied_rows') % 100000 <> 0 OR redial.report('rows copied', currval('redial.copied_rows')));

DO $$ BEGIN RAISE NOTICE 'step 3 of 6: copying failed attempts'; END $$;

CREATE TABLE redial.failed_attempts (
    id                uuid NOT NULL,
    delivery_id       uuid NOT NULL,
    event_id          uuid NOT NULL,
    lane              integer NOT NULL,
    trigger           redial.trigger NOT NULL,
    number            integer NOT NULL,
    duration_ms       integer NOT NULL,
    status_code       smallint NOT NULL,
    body_truncated    boolean NOT NULL,
    headers_truncated boolean NOT NULL,
    mended            boolean NOT NULL DEFAULT false,
    event_type        text COLLATE "C" NOT NULL,
    failure_reason    text NOT NULL,
    error             text NOT NULL,
    url               text NOT NULL,
    response_headers  json,
    response_body     bytea NOT NULL
);
INSERT INTO redial.failed_attempts
SELECT redial.id_bits(a.id), redial.id_bits(a.delivery_id), redial.id_bits(a.event_id), l.number, a.trigger::redial.trigger, a.number, a.duration_ms,
       a.response_status_code, coalesce(a.response_body_truncated, octet_length(a.response_body) = 4096), a.response_headers_truncated,
       NOT a.outstanding, a.event_type, a.failure_reason, a.error, a.url, a.response_headers, a.response_body
FROM redial.attempts a
JOIN redial.lanes l ON l.webhook_id = a.webhook_id
WHERE a.status = 'failed' AND (nextval('redial.copied_rows') % 100000 <> 0 OR redial.report('rows copied', currval('redial.copied_rows')));

DO $$ BEGIN RAISE NOTICE 'step 4 of 6: copying the queue, and finding what is owed'; END $$;

CREATE TABLE redial.queue (
    id            uuid NOT NULL,
    event_id      uuid NOT NULL,
    due_at        timestamptz NOT NULL,
    lease_id      bigint NOT NULL DEFAULT 0,
    position      bigint NOT NULL,
    lane          integer NOT NULL,
    stage         redial.stage NOT NULL,
    trigger       redial.trigger NOT NULL,
    attempt_count integer NOT NULL DEFAULT 0,
    occurred_at   timestamptz,
    overtaken     boolean NOT NULL DEFAULT false,
    withdrawn     boolean NOT NULL DEFAULT false,
    erased        boolean NOT NULL DEFAULT false,
    event_type    text COLLATE "C" NOT NULL,
    replay_id     text COLLATE "C" NOT NULL,
    ordering_key  text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on, vacuum_truncate = off);
-- No node is running, so no request is in flight. Only a consumer can still have a lease.
INSERT INTO redial.queue
SELECT redial.id_bits(d.id), redial.id_bits(d.event_id), coalesce(d.next_attempt_at, d.created_at), CASE WHEN d.stage = 'admitted' AND l.pull THEN d.ticket ELSE 0 END,
       d.position, l.number,
       CASE WHEN d.stage = 'blocked' OR d.stage = 'admitted' AND l.pull THEN d.stage
            WHEN d.attempt_count > 0 THEN 'retrying'
            WHEN d.trigger = 'replay' THEN 'replaying'
            ELSE 'waiting'
       END::redial.stage,
       d.trigger::redial.trigger, d.attempt_count, CASE WHEN d.attempt_count > 0 THEN e.occurred_at END, false, e.withdrawn, d.erased,
       d.event_type, d.replay_id, d.ordering_key
FROM redial.deliveries d
JOIN redial.lanes l ON l.webhook_id = d.webhook_id
JOIN redial.events e ON e.id = d.event_id
WHERE d.stage <> 'finished';

CREATE TABLE redial.owed (
    event_id  uuid NOT NULL,
    position  bigint NOT NULL,
    lane      integer NOT NULL,
    replay_id text COLLATE "C" NOT NULL DEFAULT ''
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on);
-- An event that a pause missed had no position. It gets that of the last event before it, and
-- so comes after that one by its id.
WITH unacknowledged AS (
    SELECT event_id, webhook_id FROM redial.skips WHERE outstanding
    UNION
    SELECT event_id, webhook_id FROM redial.deliveries WHERE status = 'failed' OR status <> 'delivered' AND attempt_count > 0
    EXCEPT
    SELECT event_id, webhook_id FROM redial.deliveries WHERE status = 'delivered' OR status = 'pending' AND trigger = 'publish' AND attempt_count = 0
), placed AS (
    SELECT event_id, webhook_id, bool_or(owed) AS owed,
           coalesce(max(position), max(max(position)) OVER (PARTITION BY webhook_id ORDER BY event_id), 0) AS position
    FROM (
        SELECT event_id, webhook_id, true AS owed, NULL::bigint AS position FROM unacknowledged
        UNION ALL
        SELECT event_id, webhook_id, false, position FROM redial.deliveries WHERE position <> 0 AND trigger = 'publish'
    ) pairs
    GROUP BY event_id, webhook_id
)
INSERT INTO redial.owed (event_id, position, lane, replay_id)
SELECT redial.id_bits(p.event_id), p.position, l.number, coalesce(sending.replay_id, '')
FROM placed p
JOIN redial.lanes l ON l.webhook_id = p.webhook_id
LEFT JOIN (
    SELECT event_id, webhook_id, max(replay_id) AS replay_id FROM redial.deliveries WHERE status = 'pending' AND replay_id <> '' GROUP BY event_id, webhook_id
) sending ON sending.event_id = p.event_id AND sending.webhook_id = p.webhook_id
WHERE p.owed;

DO $$ BEGIN RAISE NOTICE 'step 5 of 6: building indexes'; END $$;

CREATE FUNCTION redial.moment(id uuid) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$ SELECT substr(uuid_send($1), 1, 5) $$;

ALTER INDEX redial.events_pkey RENAME TO old_events_pkey;
ALTER INDEX redial.events_by_organization RENAME TO old_events_by_organization;
ALTER INDEX redial.events_by_key RENAME TO old_events_by_key;
ALTER INDEX redial.events_by_tag RENAME TO old_events_by_tag;
ALTER TABLE redial.new_events ADD CONSTRAINT events_pkey PRIMARY KEY (id);
CREATE INDEX events_by_organization ON redial.new_events (organization, id);
CREATE INDEX events_by_type ON redial.new_events (type, redial.moment(id)) WHERE type <> '';
CREATE INDEX events_by_organization_and_type ON redial.new_events (organization, type, redial.moment(id)) WHERE type <> '';
CREATE UNIQUE INDEX events_by_key ON redial.new_events (idempotency_key, organization) WHERE idempotency_key <> '';
CREATE INDEX events_by_tag ON redial.new_events USING gin (tags) WHERE tags IS NOT NULL;

ALTER TABLE redial.ended_deliveries ADD PRIMARY KEY (lane, status, id);
CREATE INDEX ended_by_event ON redial.ended_deliveries (event_id, lane);
CREATE INDEX ended_repeats ON redial.ended_deliveries (id) WHERE trigger <> 'publish';
CREATE INDEX ended_by_type ON redial.ended_deliveries (lane, status, event_type, redial.moment(id)) WHERE event_type <> '';
CREATE INDEX successes_by_lane ON redial.ended_deliveries (lane, attempt_id) WHERE attempt_id IS NOT NULL;
CREATE INDEX successes_by_type ON redial.ended_deliveries (lane, event_type, redial.moment(attempt_id)) WHERE attempt_id IS NOT NULL AND event_type <> '';

ALTER TABLE redial.failed_attempts ADD PRIMARY KEY (lane, id);
CREATE INDEX failures_by_event ON redial.failed_attempts (event_id, lane);
CREATE INDEX failures_by_type ON redial.failed_attempts (lane, event_type, redial.moment(id)) WHERE event_type <> '';
CREATE INDEX failures_not_mended ON redial.failed_attempts (lane, id) WHERE NOT mended;

ALTER TABLE redial.queue ADD PRIMARY KEY (lane, stage, id);
CREATE INDEX queue_by_event ON redial.queue (event_id, lane);
CREATE INDEX queue_repeats ON redial.queue (id) WHERE trigger <> 'publish';
CREATE INDEX queue_by_type ON redial.queue (lane, event_type, redial.moment(id)) WHERE stage <> 'admitted' AND event_type <> '';
CREATE INDEX queue_by_lease ON redial.queue (lease_id) WHERE lease_id <> 0;
CREATE INDEX queue_in_order ON redial.queue (lane, ordering_key, position, event_id, trigger DESC) WHERE ordering_key <> '';
CREATE INDEX retries_by_time ON redial.queue (lane, due_at, id) WHERE stage = 'retrying';
CREATE INDEX retries_by_age ON redial.queue (lane, occurred_at) WHERE stage = 'retrying' AND occurred_at IS NOT NULL;

ALTER TABLE redial.owed ADD PRIMARY KEY (event_id, lane);
CREATE INDEX owed_by_lane ON redial.owed (lane, replay_id, event_id);

CREATE TABLE redial.kept_events (
    event_id     uuid PRIMARY KEY,
    organization bigint NOT NULL,
    kept_from    timestamptz NOT NULL,
    owed         boolean NOT NULL
);
CREATE INDEX kept_events_by_time ON redial.kept_events (organization, owed, kept_from);

ANALYZE redial.new_events, redial.ended_deliveries, redial.failed_attempts, redial.queue, redial.owed;

-- Every lane with work gets a wake-up, which takes the place of its retries' jobs.
DELETE FROM redial.river_job WHERE kind IN ('deliver', 'wake');
UPDATE redial.lanes l
SET (in_flight, waiting, replaying, retrying, pending, wake_at) = (
        SELECT count(*) FILTER (WHERE q.stage = 'admitted'), count(*) FILTER (WHERE q.stage = 'waiting'), count(*) FILTER (WHERE q.stage = 'replaying'),
               count(*) FILTER (WHERE q.stage = 'retrying'), count(*), CASE WHEN count(*) > 0 THEN timestamptz 'epoch' END
        FROM redial.queue q WHERE q.lane = l.number
    ),
    pulled_at = CASE WHEN l.pull THEN now() END;
INSERT INTO redial.river_job (kind, queue, args, max_attempts)
SELECT 'wake', 'deliver', jsonb_build_object('lane', number, 'at', '1970-01-01T00:00:00Z'), 32767 FROM redial.lanes WHERE wake_at IS NOT NULL;
UPDATE redial.river_job SET args = args - 'tickets' || jsonb_build_object('lease_ids', args->'tickets') WHERE kind = 'end_lease';
UPDATE redial.river_job SET kind = 'unblock' WHERE kind = 'release';

ALTER TABLE redial.replays ADD COLUMN paused_at timestamptz;
UPDATE redial.replays r
SET paused_at = (SELECT max(p.since) FROM redial.pauses p WHERE p.webhook_id = r.webhook_id AND p.until <= r.created_at)
WHERE r.mass_recovery_id <> '';

ALTER TABLE redial.holds ADD COLUMN past tstzmultirange NOT NULL DEFAULT '{}';
UPDATE redial.holds SET past = multirange(tstzrange(created_at, released_at)) WHERE released_at > created_at;

DO $$ BEGIN RAISE NOTICE 'step 6 of 6: replacing the old tables, once no transaction is using them'; END $$;

-- A call of redial.publish reads organizations before it reads events. So each call either
-- ends before this lock is had, or finds the new tables. It waits briefly and tries again,
-- since a long wait would block every other publisher.
-- +goose StatementBegin
DO $$ BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            LOCK TABLE redial.organizations, redial.events, redial.deliveries, redial.attempts, redial.skips, redial.pauses, redial.webhooks;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd

DROP TABLE redial.skips, redial.pauses, redial.attempts, redial.deliveries, redial.events;
DROP SEQUENCE redial.tickets, redial.copied_rows;
DROP FUNCTION redial.deliveries_ended_at, redial.oldest_due_at, redial.erase_delivery, redial.id_bits, redial.report(text, bigint);
ALTER TABLE redial.new_events RENAME TO events;

CREATE TABLE redial.sweeps (
    organization bigint PRIMARY KEY REFERENCES redial.organizations (position) ON DELETE CASCADE,
    swept_until  timestamptz NOT NULL
);

CREATE VIEW redial.lanes_that_wait AS
SELECT l.number, (CASE WHEN l.status = 'paused' THEN l.paused_at ELSE greatest(l.created_at, l.pulled_at, l.resumed_at, (
           SELECT max(h.released_at) FROM redial.holds h WHERE h.organization_id IN ('', l.organization_id)
       )) END)::timestamptz AS waiting_since
FROM redial.lanes l
WHERE l.pending > 0 AND (l.status = 'paused' OR l.pull AND NOT EXISTS (SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id)));

CREATE VIEW redial.deliveries AS
SELECT q.id, q.event_id, q.lane, q.event_type, q.trigger, q.replay_id, 'pending'::redial.status AS status, q.stage, ''::text AS end_reason,
       q.attempt_count, q.due_at AS next_attempt_at, NULL::timestamptz AS finished_at
FROM redial.queue q
UNION ALL
SELECT d.id, d.event_id, d.lane, d.event_type, d.trigger, d.replay_id, d.status, NULL::redial.stage, d.end_reason, d.attempt_count, NULL::timestamptz, d.finished_at
FROM redial.ended_deliveries d;

CREATE VIEW redial.attempts AS
SELECT d.attempt_id AS id, d.id AS delivery_id, d.event_id, d.lane, d.event_type, d.trigger, d.attempt_count AS number, 'delivered'::redial.status AS status,
       ''::text AS failure_reason, ''::text AS error, d.url, d.duration_ms, d.status_code, d.response_headers, d.response_body, d.body_truncated, d.headers_truncated
FROM redial.ended_deliveries d
UNION ALL
SELECT f.id, f.delivery_id, f.event_id, f.lane, f.event_type, f.trigger, f.number, 'failed'::redial.status,
       f.failure_reason, f.error, f.url, f.duration_ms, f.status_code, f.response_headers, f.response_body, f.body_truncated, f.headers_truncated
FROM redial.failed_attempts f;

CREATE VIEW redial.claims AS
SELECT q.id, q.event_id, q.lane, q.stage, q.lease_id, q.due_at, q.trigger, q.attempt_count, q.event_type, q.replay_id, q.ordering_key, q.position,
       e.occurred_at, e.ordering_key AS event_ordering_key, e.trace_parent, e.size, (CASE WHEN e.size <= 16384 THEN e.data END)::bytea AS data,
       ((SELECT true FROM redial.withdrawals x WHERE x.event_id = q.event_id) IS NOT NULL)::boolean AS withdrawn,
       EXISTS (
           SELECT FROM redial.queue other
           WHERE (other.event_id, other.lane) BETWEEN (q.event_id, q.lane) AND (q.event_id, q.lane) AND (other.stage = 'admitted' AND other.id <> q.id) IS TRUE
           OFFSET 0
       ) AS event_in_flight,
       ((q.trigger = 'replay' OR q.attempt_count > 0) AND EXISTS (
           SELECT FROM redial.ended_deliveries d
           WHERE (d.event_id, d.lane) BETWEEN (q.event_id, q.lane) AND (q.event_id, q.lane) AND (d.status = 'delivered') IS TRUE
           OFFSET 0
       ))::boolean AS acknowledged,
       (q.replay_id <> '' AND (SELECT r.status FROM redial.replays r WHERE r.id = q.replay_id) IS DISTINCT FROM 'running')::boolean AS replay_cancelled
FROM redial.queue q,
LATERAL (SELECT * FROM redial.events ev WHERE ev.id BETWEEN q.event_id AND q.event_id ORDER BY ev.id LIMIT 1) e;

-- +goose StatementBegin
CREATE FUNCTION redial.deliveries_ended_at(event_id uuid) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce(max(coalesce(d.finished_at, 'infinity')), '-infinity') FROM redial.deliveries d WHERE d.event_id = $1
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION redial.is_kept(event_id uuid, at timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT e.created_at >= $2 - o.retention
        OR EXISTS (SELECT FROM redial.deliveries d WHERE d.event_id = e.id AND coalesce(d.finished_at, $2) >= $2 - o.retention)
        OR e.created_at >= $2 - o.owed_retention AND (SELECT true FROM redial.withdrawals x WHERE x.event_id = e.id) IS NULL AND EXISTS (
            SELECT FROM redial.owed w WHERE w.event_id = e.id AND (SELECT true FROM redial.lanes l WHERE l.number = w.lane)
        )
    FROM redial.events e JOIN redial.organizations o ON o.position = e.organization
    WHERE e.id = $1
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION redial.oldest_due_at(lane integer, at timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT min(head.due_at)
    FROM (
        SELECT first.due_at FROM unnest('{blocked,waiting,replaying}'::redial.stage[]) wanted (stage),
        LATERAL (SELECT q.due_at FROM redial.queue q WHERE q.lane = ANY(ARRAY[$1]) AND q.stage = wanted.stage ORDER BY q.lane, q.id LIMIT 1) first
        UNION ALL
        (SELECT q.due_at FROM redial.queue q WHERE q.lane = $1 AND q.stage = 'retrying' AND q.due_at <= $2 ORDER BY q.due_at LIMIT 1)
    ) head
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION redial.id_text(prefix text, id uuid) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT $1 || string_agg(substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', 1 + substring(id.bits FROM 1 + 5 * place FOR 5)::bit(5)::integer, 1), '' ORDER BY place)
    FROM (SELECT B'00' || ('x' || encode(uuid_send($2), 'hex'))::bit(128) AS bits) id, generate_series(0, 25) place
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION redial.key_owner(organization_id text, idempotency_key text, type text, data bytea)
RETURNS TABLE (id text, withdrawn boolean, differs boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT redial.id_text('evt_', e.id), (SELECT true FROM redial.withdrawals x WHERE x.event_id = e.id) IS NOT NULL,
           e.type <> $3 COLLATE "C" OR substr(e.digest, 1, 16) <> substr(sha256($4), 1, 16)
    FROM (SELECT * FROM redial.events k WHERE k.idempotency_key <> '' AND k.idempotency_key = $2 COLLATE "C"
            AND k.organization = (SELECT o.position FROM redial.organizations o WHERE o.id = $1 COLLATE "C") OFFSET 0) e
    WHERE redial.is_kept(e.id, clock_timestamp());
END
$$;
-- +goose StatementEnd
