-- +goose Up

-- Events that applications have published in their own transactions. Nothing here
-- has a foreign key or a unique key of the caller's choosing, so a transaction that
-- is left open holds no lock that anyone else needs.
CREATE TABLE redial.outbox (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    organization_id text COLLATE "C" NOT NULL,
    type            text COLLATE "C" NOT NULL,
    occurred_at     timestamptz NOT NULL,
    data            bytea NOT NULL,
    tags            text[] NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL,
    ordering_key    text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);
CREATE INDEX outbox_by_key ON redial.outbox (idempotency_key, organization_id) WHERE idempotency_key <> '';

-- Checks an event as PublishEvent does, and leaves it in the outbox. It runs with its
-- owner's rights, so that the caller needs none on any table.
-- +goose StatementBegin
CREATE FUNCTION redial.publish(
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
BEGIN
    IF substr(bytes, 1, 3) = decode('efbbbf', 'hex') THEN -- A byte order mark.
        bytes := substr(bytes, 4);
    END IF;
    problem := CASE
        WHEN type IS NULL OR length(type) > 255 OR type COLLATE "C" !~ '^[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*$' THEN
            'type: must be words of letters, digits, _ and -, joined by dots, such as invoice.paid, in at most 255 characters'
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
    END;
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

    IF idempotency_key <> '' AND EXISTS (
        SELECT FROM redial.events e
        WHERE e.idempotency_key <> '' AND e.idempotency_key = idempotency_key COLLATE "C" AND e.organization_id = organization_id COLLATE "C"
          AND (e.type <> type COLLATE "C" OR e.data <> bytes) AND greatest(e.created_at, redial.deliveries_ended_at(e.id)) >= kept_since
        UNION ALL
        SELECT FROM redial.outbox x
        WHERE x.idempotency_key <> '' AND x.idempotency_key = idempotency_key COLLATE "C" AND x.organization_id = organization_id COLLATE "C"
          AND (x.type <> type COLLATE "C" OR x.data <> bytes)
    ) THEN
        RAISE unique_violation USING MESSAGE = format(
            'IdempotencyKeyReused: idempotency_key: %L belongs to an event with another type or other data; give a new event a new key', idempotency_key);
    END IF;

    INSERT INTO redial.outbox (organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key)
    VALUES (organization_id, type, coalesce(occurred_at, clock_timestamp()), bytes, coalesce(tags, '{}'),
            coalesce(idempotency_key, ''), coalesce(ordering_key, ''));
END
$$;
-- +goose StatementEnd
REVOKE ALL ON FUNCTION redial.publish FROM PUBLIC;
