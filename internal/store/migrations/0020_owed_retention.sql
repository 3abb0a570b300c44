-- +goose Up

-- An application may keep a transaction open after redial.publish. A long wait for the
-- lock would block every other publisher meanwhile, so this waits briefly and tries again.
-- +goose StatementBegin
DO $$ BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            LOCK TABLE redial.organizations, redial.webhooks;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd

ALTER TABLE redial.organizations
    ADD COLUMN given_owed_retention interval NOT NULL DEFAULT '0',
    ADD COLUMN owed_retention interval NOT NULL DEFAULT '720 hours';
UPDATE redial.organizations SET owed_retention = retention WHERE retention NOT BETWEEN '72 hours' AND '720 hours';

CREATE TABLE redial.expiries (
    webhook_id text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    count      bigint NOT NULL,
    last_at    timestamptz NOT NULL
);

-- redial.publish now reads events only through this function. A later migration can then
-- replace the table and the function together, while calls wait for it.
-- +goose StatementBegin
CREATE FUNCTION redial.key_owner(organization_id text, idempotency_key text, type text, data bytea)
RETURNS TABLE (id text, withdrawn boolean, differs boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT e.id, e.withdrawn, e.type <> $3 COLLATE "C" OR e.data <> $4
    FROM redial.events e JOIN redial.organizations o ON o.id = e.organization_id
    WHERE e.idempotency_key <> '' AND e.idempotency_key = $2 COLLATE "C" AND e.organization_id = $1 COLLATE "C"
      AND greatest(e.created_at, redial.deliveries_ended_at(e.id)) >= clock_timestamp() - o.retention;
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
    bytes   bytea := convert_to(coalesce(nullif(data, ''), '{}'), 'UTF8');
    problem text;
    owner   record;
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

    IF NOT EXISTS (SELECT FROM redial.organizations o WHERE o.id = organization_id COLLATE "C" AND NOT o.deleted) THEN
        RAISE no_data_found USING MESSAGE =
            format('organization_id: organization %L was not found; create it with CreateOrganization', left(organization_id, 128));
    END IF;

    IF idempotency_key <> '' THEN
        SELECT * INTO owner FROM redial.key_owner(organization_id, idempotency_key, type, bytes);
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
