-- +goose Up

-- Working nodes lock these tables in several orders. A migration that held one while
-- it waited for the next could deadlock with them, so it takes all or none.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            LOCK TABLE redial.organizations, redial.events, redial.deliveries, redial.lanes, redial.webhooks, redial.policies, redial.replays;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
END
$$;
-- +goose StatementEnd

-- A skip records that an event matched a webhook but was not queued for it.
CREATE TABLE redial.skips (
    event_id    text COLLATE "C" NOT NULL REFERENCES redial.events ON DELETE CASCADE,
    webhook_id  text COLLATE "C" NOT NULL,
    reason      text NOT NULL,
    outstanding boolean NOT NULL, -- True while the webhook is still owed the event.
    PRIMARY KEY (event_id, webhook_id)
);
CREATE INDEX skips_by_webhook ON redial.skips (webhook_id, outstanding, event_id);

-- Nodes of schema 2 record no skips. For their events, a recovery compares the time of
-- publishing with the webhook's pauses: its current one, and the ended ones in this table.
ALTER TABLE redial.events ADD COLUMN skips_recorded boolean NOT NULL DEFAULT false;
CREATE TABLE redial.pauses (
    webhook_id text COLLATE "C" NOT NULL REFERENCES redial.webhooks ON DELETE CASCADE,
    since      timestamptz NOT NULL,
    until      timestamptz NOT NULL
);
CREATE INDEX pauses_by_webhook ON redial.pauses (webhook_id, until);

-- Schema 2 kept only the end of the latest pause. If that was the webhook's only pause, it
-- began after the last event that was queued before its end. If there may have been
-- several, any event that the webhook matches and was not queued for counts as missed.
INSERT INTO redial.pauses (webhook_id, since, until)
SELECT l.webhook_id, coalesce(CASE WHEN l.epoch = 1 THEN (
    SELECT max(d.created_at) FROM redial.deliveries d
    WHERE d.webhook_id = l.webhook_id AND d.trigger = 'publish' AND d.created_at < l.resumed_at
) END, l.created_at), l.resumed_at
FROM redial.lanes l
WHERE l.resumed_at IS NOT NULL;

-- +goose StatementBegin
CREATE FUNCTION redial.log_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO redial.pauses (webhook_id, since, until) VALUES (old.webhook_id, old.paused_at, new.resumed_at);
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER log_pause AFTER UPDATE ON redial.lanes
FOR EACH ROW WHEN (old.paused_at IS NOT NULL AND new.paused_at IS NULL AND new.resumed_at IS NOT NULL) EXECUTE FUNCTION redial.log_pause();

ALTER TABLE redial.replays
    ADD COLUMN already_delivered integer NOT NULL DEFAULT 0, -- The part of cancelled that another delivery got through.
    ADD COLUMN recovery boolean NOT NULL DEFAULT false;
UPDATE redial.replays r
SET already_delivered = (
    SELECT count(*) FROM redial.deliveries d
    WHERE d.webhook_id = r.webhook_id AND d.status = 'cancelled' AND d.end_reason = 'superseded' AND d.replay_id = r.id
)
WHERE r.cancelled > 0;

-- Where admission starts to read a lane's waiting deliveries: front and front_id for
-- the live ones, and the other two for the replayed ones.
ALTER TABLE redial.lanes
    ADD COLUMN front_id text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN replay_front timestamptz NOT NULL DEFAULT '0001-01-01Z',
    ADD COLUMN replay_front_id text COLLATE "C" NOT NULL DEFAULT '';

-- A copy of the event's time, made when a retry is first due. With it, the retries
-- that a pause has held past max_event_age are found without reading the others.
ALTER TABLE redial.deliveries ADD COLUMN occurred_at timestamptz;

-- Nodes cache webhooks' settings under their organization's revision, which changes
-- with every edit. Triggers keep it, so an edit by a node of any version counts. It is
-- random, since a counter could repeat itself after a failover.
CREATE TABLE redial.revisions (
    organization_id text COLLATE "C" PRIMARY KEY, -- Empty for the policies, which all organizations share.
    revision        bigint NOT NULL DEFAULT (random() * 9e18)::bigint
);
INSERT INTO redial.revisions (organization_id) SELECT id FROM redial.organizations UNION ALL SELECT '';

CREATE VIEW redial.current_revisions AS
SELECT r.organization_id, (r.revision # (SELECT p.revision FROM redial.revisions p WHERE p.organization_id = ''))::bigint AS revision
FROM redial.revisions r;

-- +goose StatementBegin
CREATE FUNCTION redial.revise() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    organization text := '';
BEGIN
    IF tg_table_name = 'webhooks' THEN
        organization := coalesce(new.organization_id, old.organization_id);
    ELSIF tg_table_name = 'organizations' THEN
        organization := coalesce(new.id, old.id);
    END IF;
    IF tg_table_name = 'organizations' AND tg_op = 'DELETE' THEN
        DELETE FROM redial.revisions WHERE organization_id = organization;
    ELSE
        INSERT INTO redial.revisions (organization_id) VALUES (organization)
        ON CONFLICT (organization_id) DO UPDATE SET revision = excluded.revision;
    END IF;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

-- The triggers are deferred, so a revision is the last row that a transaction locks.
CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON redial.webhooks
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.revise();
CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON redial.organizations
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.revise();
CREATE CONSTRAINT TRIGGER revise AFTER UPDATE ON redial.policies
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.revise();

-- Returns what is wrong with an event type, or NULL if nothing is.
-- +goose StatementBegin
CREATE FUNCTION redial.event_type_problem(type text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN $1 IS NULL OR length($1) > 255 OR $1 COLLATE "C" !~ '^[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*$' THEN
        'type: must be words of letters, digits, _ and -, joined by dots, such as invoice.paid, in at most 255 characters'
    END
$$;
-- +goose StatementEnd

-- Checks an event as PublishEvent does, and leaves it in the outbox. It runs with its
-- owner's rights, so that the caller needs none on any table.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION redial.publish(
    organization_id text,
    type            text,
    data            text DEFAULT NULL,
    idempotency_key text DEFAULT NULL,
    ordering_key    text DEFAULT NULL,
    tags            text[] DEFAULT NULL,
    occurred_at     timestamptz DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    bytes      bytea := convert_to(coalesce(nullif(data, ''), '{}'), 'UTF8');
    kept_since timestamptz;
    problem    text;
    owner      record;
BEGIN
    IF substr(bytes, 1, 3) = decode('efbbbf', 'hex') THEN -- A byte order mark.
        bytes := substr(bytes, 4);
    END IF;
    problem := coalesce(redial.event_type_problem(type), CASE
        WHEN starts_with(type COLLATE "C", 'redial.') THEN
            'type: types that begin with "redial." are Redial''s own; choose another prefix'
        WHEN length(bytes) > 1048576 THEN
            format('data: is %s bytes, and the limit is 1 MiB (1048576 bytes); send a reference to large content instead', length(bytes))
        WHEN length(idempotency_key) > 255 THEN 'idempotency_key: must be at most 255 characters'
        WHEN length(ordering_key) > 255 THEN 'ordering_key: must be at most 255 characters'
        WHEN cardinality(tags) > 5 OR array_ndims(tags) > 1 THEN 'tags: must be a list of at most 5'
        WHEN EXISTS (SELECT FROM unnest(tags) tag WHERE coalesce(length(tag), 0) NOT BETWEEN 1 AND 255) THEN
            'tags: each must be 1 to 255 characters'
        WHEN occurred_at NOT BETWEEN '0001-01-01Z' AND '9999-12-31 23:59:59.999999Z' THEN
            'occurred_at: must be a time between the years 1 and 9999'
    END);
    IF problem IS NULL THEN
        BEGIN
            PERFORM convert_from(bytes, 'UTF8')::json;
        EXCEPTION WHEN invalid_text_representation THEN
            GET STACKED DIAGNOSTICS problem = PG_EXCEPTION_DETAIL;
            problem := 'data: must be JSON text, such as {"id":1}: ' || left(problem, 100);
        END;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;

    SELECT clock_timestamp() - o.retention INTO kept_since FROM redial.organizations o WHERE o.id = organization_id COLLATE "C" AND NOT o.deleted;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE =
            format('organization_id: organization %L was not found; create it with CreateOrganization', left(organization_id, 128));
    END IF;

    IF idempotency_key <> '' THEN
        SELECT e.id, e.withdrawn, e.type <> type COLLATE "C" OR e.data <> bytes AS differs INTO owner
        FROM redial.events e
        WHERE e.idempotency_key <> '' AND e.idempotency_key = idempotency_key COLLATE "C" AND e.organization_id = organization_id COLLATE "C"
          AND greatest(e.created_at, redial.deliveries_ended_at(e.id)) >= kept_since;
        IF owner.withdrawn THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = format(
                'EventWithdrawn: idempotency_key: %L belongs to event %s, which has been withdrawn; give its correction a new key', idempotency_key, owner.id);
        END IF;
        IF owner.differs OR EXISTS (
            SELECT FROM redial.outbox x
            WHERE x.idempotency_key <> '' AND x.idempotency_key = idempotency_key COLLATE "C" AND x.organization_id = organization_id COLLATE "C"
              AND (x.type <> type COLLATE "C" OR x.data <> bytes)
        ) THEN
            RAISE unique_violation USING MESSAGE = format(
                'IdempotencyKeyReused: idempotency_key: %L belongs to an event with another type or other data; give a new event a new key', idempotency_key);
        END IF;
    END IF;

    INSERT INTO redial.outbox (organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key)
    VALUES (organization_id, type, coalesce(occurred_at, clock_timestamp()), bytes, coalesce(tags, '{}'),
            coalesce(idempotency_key, ''), coalesce(ordering_key, ''));
END
$$;
-- +goose StatementEnd
