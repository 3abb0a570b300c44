--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: redial; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA redial;


--
-- Name: river_job_state; Type: TYPE; Schema: redial; Owner: -
--

CREATE TYPE redial.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);


--
-- Name: deliveries_ended_at(text); Type: FUNCTION; Schema: redial; Owner: -
--

CREATE FUNCTION redial.deliveries_ended_at(event_id text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $_$
    SELECT coalesce(max(coalesce(d.finished_at, 'infinity')), '-infinity')
    FROM redial.deliveries d
    WHERE d.event_id = $1
$_$;


--
-- Name: oldest_due_at(text); Type: FUNCTION; Schema: redial; Owner: -
--

CREATE FUNCTION redial.oldest_due_at(webhook_id text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $_$
    SELECT min(head.next_attempt_at)
    FROM (
        (SELECT d.next_attempt_at FROM redial.deliveries d WHERE d.webhook_id = $1 AND d.stage = 'waiting'
         ORDER BY d.trigger = 'replay', d.next_attempt_at LIMIT 1)
        UNION ALL
        (SELECT d.next_attempt_at FROM redial.deliveries d WHERE d.webhook_id = $1 AND d.stage = 'blocked' ORDER BY d.position LIMIT 1)
    ) head
$_$;


--
-- Name: publish(text, text, text, text, text, text[], timestamp with time zone); Type: FUNCTION; Schema: redial; Owner: -
--

CREATE FUNCTION redial.publish(organization_id text, type text, data text DEFAULT NULL::text, idempotency_key text DEFAULT NULL::text, ordering_key text DEFAULT NULL::text, tags text[] DEFAULT NULL::text[], occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
$_$;


--
-- Name: river_job_state_in_bitmask(bit, redial.river_job_state); Type: FUNCTION; Schema: redial; Owner: -
--

CREATE FUNCTION redial.river_job_state_in_bitmask(bitmask bit, state redial.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: attempt_hours; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.attempt_hours (
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    start timestamp with time zone NOT NULL,
    delivered integer NOT NULL,
    failed integer NOT NULL,
    duration_ms bigint NOT NULL
);


--
-- Name: attempts; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.attempts (
    id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    delivery_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    trigger text NOT NULL,
    url text NOT NULL,
    response_status_code integer NOT NULL,
    response_headers json NOT NULL,
    response_body bytea NOT NULL,
    duration_ms integer NOT NULL,
    failure_reason text NOT NULL,
    error text NOT NULL,
    attempted_at timestamp with time zone NOT NULL,
    outstanding boolean NOT NULL
);


--
-- Name: deliveries; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.deliveries (
    id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    trigger text NOT NULL,
    replay_id text NOT NULL COLLATE pg_catalog."C",
    status text DEFAULT 'pending'::text NOT NULL COLLATE pg_catalog."C",
    end_reason text DEFAULT ''::text NOT NULL,
    stage text NOT NULL,
    ticket bigint DEFAULT 0 NOT NULL,
    ordering_key text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    attempt_count integer DEFAULT 0 NOT NULL,
    next_attempt_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='50000', vacuum_index_cleanup='on');


--
-- Name: event_types; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.event_types (
    name text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    description text NOT NULL,
    example bytea NOT NULL
);


--
-- Name: event_types_position_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

ALTER TABLE redial.event_types ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME redial.event_types_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: events; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.events (
    id text NOT NULL COLLATE pg_catalog."C",
    organization_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at timestamp with time zone NOT NULL,
    data bytea NOT NULL,
    tags text[] NOT NULL,
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    ordering_key text NOT NULL COLLATE pg_catalog."C",
    trace_parent text NOT NULL,
    withdrawn boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    kept_from timestamp with time zone NOT NULL
);
ALTER TABLE ONLY redial.events ALTER COLUMN data SET COMPRESSION lz4;


--
-- Name: lanes; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.lanes (
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    organization_id text NOT NULL COLLATE pg_catalog."C",
    max_in_flight integer NOT NULL,
    window_size integer NOT NULL,
    in_flight integer DEFAULT 0 NOT NULL,
    waiting bigint DEFAULT 0 NOT NULL,
    pending bigint DEFAULT 0 NOT NULL,
    front timestamp with time zone NOT NULL,
    rate_limit double precision DEFAULT 0 NOT NULL,
    tokens double precision DEFAULT 0 NOT NULL,
    refilled_at timestamp with time zone,
    wake_at timestamp with time zone,
    hour timestamp with time zone,
    hour_delivered integer DEFAULT 0 NOT NULL,
    hour_failed integer DEFAULT 0 NOT NULL,
    hour_duration_ms bigint DEFAULT 0 NOT NULL,
    status text DEFAULT 'active'::text NOT NULL,
    pause_reason text DEFAULT ''::text NOT NULL,
    epoch integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    last_success_at timestamp with time zone,
    paused_at timestamp with time zone,
    resumed_at timestamp with time zone,
    failing_since timestamp with time zone,
    last_failed_at timestamp with time zone,
    failed_deliveries integer DEFAULT 0 NOT NULL,
    last_failure text DEFAULT ''::text NOT NULL,
    last_status_code integer DEFAULT 0 NOT NULL,
    notices jsonb DEFAULT '{}'::jsonb NOT NULL
)
WITH (fillfactor='50');


--
-- Name: migrations; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);


--
-- Name: migrations_id_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

ALTER TABLE redial.migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME redial.migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: nodes; Type: TABLE; Schema: redial; Owner: -
--

CREATE UNLOGGED TABLE redial.nodes (
    id text NOT NULL,
    seen_at timestamp with time zone NOT NULL
);


--
-- Name: organizations; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.organizations (
    id text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    name text NOT NULL,
    owner_emails text[] NOT NULL,
    policy text COLLATE pg_catalog."C",
    retention interval NOT NULL,
    daily_replay_quota integer NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deleted boolean DEFAULT false NOT NULL
);


--
-- Name: organizations_position_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

ALTER TABLE redial.organizations ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME redial.organizations_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: outbox; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.outbox (
    id bigint NOT NULL,
    organization_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    occurred_at timestamp with time zone NOT NULL,
    data bytea NOT NULL,
    tags text[] NOT NULL,
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    ordering_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate=off);


--
-- Name: outbox_id_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

ALTER TABLE redial.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME redial.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: policies; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.policies (
    name text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    definition jsonb
);


--
-- Name: policies_position_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

ALTER TABLE redial.policies ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME redial.policies_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: positions; Type: SEQUENCE; Schema: redial; Owner: -
--

CREATE SEQUENCE redial.positions
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: replay_quotas; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.replay_quotas (
    organization_id text NOT NULL COLLATE pg_catalog."C",
    day timestamp with time zone NOT NULL,
    used integer NOT NULL
);


--
-- Name: replays; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.replays (
    id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    request_id text NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone NOT NULL,
    include_missed boolean NOT NULL,
    status text NOT NULL,
    selected integer DEFAULT 0 NOT NULL,
    delivered integer DEFAULT 0 NOT NULL,
    failed integer DEFAULT 0 NOT NULL,
    cancelled integer DEFAULT 0 NOT NULL,
    next_since timestamp with time zone,
    created_at timestamp with time zone NOT NULL
);


--
-- Name: river_job; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.river_job (
    id bigint NOT NULL,
    state redial.river_job_state DEFAULT 'available'::redial.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::redial.river_job_state, 'completed'::redial.river_job_state, 'discarded'::redial.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::redial.river_job_state, 'completed'::redial.river_job_state, 'discarded'::redial.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);


--
-- Name: river_job_id_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

CREATE SEQUENCE redial.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: river_job_id_seq; Type: SEQUENCE OWNED BY; Schema: redial; Owner: -
--

ALTER SEQUENCE redial.river_job_id_seq OWNED BY redial.river_job.id;


--
-- Name: river_leader; Type: TABLE; Schema: redial; Owner: -
--

CREATE UNLOGGED TABLE redial.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);


--
-- Name: river_migration; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);


--
-- Name: river_notification; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);


--
-- Name: river_notification_id_seq; Type: SEQUENCE; Schema: redial; Owner: -
--

CREATE SEQUENCE redial.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: river_notification_id_seq; Type: SEQUENCE OWNED BY; Schema: redial; Owner: -
--

ALTER SEQUENCE redial.river_notification_id_seq OWNED BY redial.river_notification.id;


--
-- Name: river_queue; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);


--
-- Name: tickets; Type: SEQUENCE; Schema: redial; Owner: -
--

CREATE SEQUENCE redial.tickets
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 100;


--
-- Name: tokens; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.tokens (
    id text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    organization_id text COLLATE pg_catalog."C",
    name text NOT NULL,
    scope text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone
);


--
-- Name: webhooks; Type: TABLE; Schema: redial; Owner: -
--

CREATE TABLE redial.webhooks (
    id text NOT NULL COLLATE pg_catalog."C",
    organization_id text NOT NULL COLLATE pg_catalog."C",
    request_id text NOT NULL,
    url text NOT NULL,
    description text NOT NULL,
    events text[] NOT NULL,
    filter text NOT NULL,
    ordered boolean NOT NULL,
    header_names text[] NOT NULL,
    body_format text NOT NULL,
    policy text COLLATE pg_catalog."C",
    key_id text NOT NULL,
    credentials bytea NOT NULL,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);


--
-- Name: river_job id; Type: DEFAULT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_job ALTER COLUMN id SET DEFAULT nextval('redial.river_job_id_seq'::regclass);


--
-- Name: river_notification id; Type: DEFAULT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_notification ALTER COLUMN id SET DEFAULT nextval('redial.river_notification_id_seq'::regclass);


--
-- Data for Name: attempt_hours; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.attempt_hours (webhook_id, start, delivered, failed, duration_ms) FROM stdin;
\.


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.attempts (id, webhook_id, status, delivery_id, event_id, event_type, number, trigger, url, response_status_code, response_headers, response_body, duration_ms, failure_reason, error, attempted_at, outstanding) FROM stdin;
att_01R5Q8JBM0000005A7GW01AV3X	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000003YD910Y0PRW	evt_01R5Q8JBM0000001KM0HN2CZ05	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000005TSKAC6CRVK	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM0000002GFF8KG1YHG	evt_01R5Q8JBM0000000YGKC99CAM9	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM00000061078WKD742	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000002YZMC0793YE	evt_01R5Q8JBM00000017YYDJRM5TX	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000005NVT1E3CPCJ	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000002B2GBG5C1CB	evt_01R5Q8JBM0000000YGKC99CAM9	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000006M66TAEY6P1	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000003E1PV41CE3H	evt_01R5Q8JBM0000001B1T1H8PKHW	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM00000068PDM91EJF7	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM00000030KWT1BAHGB	evt_01R5Q8JBM00000017YYDJRM5TX	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000006TRFTGH2GVK	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000004A7A3D80NHA	evt_01R5Q8JBM0000001R56KBR2Y64	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM00000075YY1HFN075	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM000000444JESK8WHW	evt_01R5Q8JBM0000001KM0HN2CZ05	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000007NHFPTKM5NF	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM0000003HGEGX3AMDV	evt_01R5Q8JBM0000001B1T1H8PKHW	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000007E0KRCFD1ZM	whk_01R5Q8JBM0000000EPJBP803WP	failed	dlv_01R5Q8JBM0000004YKDJDKZV8H	evt_01R5Q8JBM00000025F9DFFY65F	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	1	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM0000007YJGN02HHQC	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM0000004NM8KYDGRND	evt_01R5Q8JBM0000001R56KBR2Y64	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
att_01R5Q8JBM000000834PGJJTJN5	whk_01R5Q8JBM0000000M1ETXAYMMR	failed	dlv_01R5Q8JBM00000054JW39Z2MNM	evt_01R5Q8JBM00000025F9DFFY65F	order.paid	1	publish	http://receiver.invalid	503	{"Content-Length":"0","Date":"Sat, 26 Dec 2026 09:40:52 GMT"}	\\x	0	http_status	the receiver answered 503 Service Unavailable	2031-03-03 09:00:00+00	t
\.


--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.deliveries (id, webhook_id, event_id, event_type, trigger, replay_id, status, end_reason, stage, ticket, ordering_key, "position", attempt_count, next_attempt_at, created_at, finished_at) FROM stdin;
dlv_01R5Q8JBM0000003YD910Y0PRW	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM0000001KM0HN2CZ05	order.paid	publish		pending		snoozed	101		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000002GFF8KG1YHG	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000000YGKC99CAM9	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM0000002YZMC0793YE	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM00000017YYDJRM5TX	order.paid	publish		pending		snoozed	102		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000002B2GBG5C1CB	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM0000000YGKC99CAM9	order.paid	publish		pending		snoozed	103		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000003E1PV41CE3H	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM0000001B1T1H8PKHW	order.paid	publish		pending		snoozed	104		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM00000030KWT1BAHGB	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM00000017YYDJRM5TX	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM0000004A7A3D80NHA	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM0000001R56KBR2Y64	order.paid	publish		pending		snoozed	105		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM000000444JESK8WHW	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001KM0HN2CZ05	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM0000003HGEGX3AMDV	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001B1T1H8PKHW	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM0000004YKDJDKZV8H	whk_01R5Q8JBM0000000EPJBP803WP	evt_01R5Q8JBM00000025F9DFFY65F	order.paid	publish		pending		snoozed	106		0	1	2031-03-03 10:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000004NM8KYDGRND	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001R56KBR2Y64	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM00000054JW39Z2MNM	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM00000025F9DFFY65F	order.paid	publish		failed	exhausted	finished	0		0	1	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
dlv_01R5Q8JBM00000096G7XTNHJMG	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001KM0HN2CZ05	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		waiting	0		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000009DW05NHN3N9	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001B1T1H8PKHW	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		waiting	0		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000009N1B0VXE3H4	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000001R56KBR2Y64	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		waiting	0		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000009RZQYCZ025F	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM00000025F9DFFY65F	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		waiting	0		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000008NSBH68MGTT	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM0000000YGKC99CAM9	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		admitted	201		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
dlv_01R5Q8JBM0000008TTQH0JXYD7	whk_01R5Q8JBM0000000M1ETXAYMMR	evt_01R5Q8JBM00000017YYDJRM5TX	order.paid	replay	rpl_01R5Q8JBM0000008DF4SD5V01J	pending		admitted	202		0	0	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	\N
\.


--
-- Data for Name: event_types; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.event_types (name, "position", description, example) FROM stdin;
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.events (id, organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key, trace_parent, withdrawn, created_at, kept_from) FROM stdin;
evt_01R5Q8JBM0000000YGKC99CAM9	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
evt_01R5Q8JBM00000017YYDJRM5TX	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
evt_01R5Q8JBM0000001B1T1H8PKHW	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
evt_01R5Q8JBM0000001KM0HN2CZ05	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
evt_01R5Q8JBM0000001R56KBR2Y64	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
evt_01R5Q8JBM00000025F9DFFY65F	acme	order.paid	2031-03-03 09:00:00+00	\\x7b226f72646572223a2034327d	{}				f	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
\.


--
-- Data for Name: lanes; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.lanes (webhook_id, organization_id, max_in_flight, window_size, in_flight, waiting, pending, front, rate_limit, tokens, refilled_at, wake_at, hour, hour_delivered, hour_failed, hour_duration_ms, status, pause_reason, epoch, created_at, last_success_at, paused_at, resumed_at, failing_since, last_failed_at, failed_deliveries, last_failure, last_status_code, notices) FROM stdin;
whk_01R5Q8JBM0000000EPJBP803WP	acme	32	4	0	0	6	2031-03-03 09:00:00+00	0	0	\N	\N	2031-03-03 09:00:00+00	0	6	4	degraded		0	2031-03-03 09:00:00+00	\N	\N	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	0	http_status	503	{}
whk_01R5Q8JBM0000000M1ETXAYMMR	acme	2	2	2	4	6	2031-03-03 09:00:00+00	0	0	\N	\N	2031-03-03 09:00:00+00	0	6	2	degraded		0	2031-03-03 09:00:00+00	\N	\N	\N	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00	6	http_status	503	{}
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.migrations (id, version_id, is_applied, tstamp) FROM stdin;
1	0	t	2026-12-26 09:40:51.939284
2	1	t	2026-12-26 09:40:51.944062
3	2	t	2026-12-26 09:40:52.02929
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.nodes (id, seen_at) FROM stdin;
node_WWXUZXROOUV2II3QRDLPXMJX52	2026-12-26 09:40:52.196398+00
\.


--
-- Data for Name: organizations; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.organizations (id, "position", name, owner_emails, policy, retention, daily_replay_quota, created_at, deleted) FROM stdin;
operator	1	Operator	{}	\N	72:00:00	20	2026-12-26 09:40:51.944062+00	f
acme	2		{owner@example.com}	\N	72:00:00	20	2031-03-03 09:00:00+00	f
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.outbox (id, organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key) FROM stdin;
\.


--
-- Data for Name: policies; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.policies (name, "position", definition) FROM stdin;
strict	1	\N
standard	2	\N
hourly	3	{"name": "hourly", "retry_delays_ns": [3600000000000, 3600000000000], "connect_timeout_ns": 5000000000, "response_timeout_ns": 60000000000}
once	4	{"name": "once", "connect_timeout_ns": 5000000000, "response_timeout_ns": 60000000000}
\.


--
-- Data for Name: replay_quotas; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.replay_quotas (organization_id, day, used) FROM stdin;
acme	2031-03-03 00:00:00+00	1
\.


--
-- Data for Name: replays; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.replays (id, webhook_id, request_id, since, until, include_missed, status, selected, delivered, failed, cancelled, next_since, created_at) FROM stdin;
rpl_01R5Q8JBM0000008DF4SD5V01J	whk_01R5Q8JBM0000000M1ETXAYMMR		2031-03-02 09:00:00+00	2031-03-03 09:00:00+00	f	running	6	0	0	0	\N	2031-03-03 09:00:00+00
\.


--
-- Data for Name: river_job; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.river_job (id, state, attempt, max_attempts, attempted_at, created_at, finalized_at, scheduled_at, priority, args, attempted_by, errors, kind, metadata, queue, tags, unique_key, unique_states) FROM stdin;
9	running	1	32767	2026-12-26 09:40:52.478504+00	2026-12-26 09:40:52.476703+00	\N	2026-12-26 09:40:52.476703+00	1	{"tickets": [201, 202]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{}	deliver	{}	\N	\N
1	completed	1	32767	2026-12-26 09:40:52.355931+00	2026-12-26 09:40:52.349448+00	2026-12-26 09:40:52.439937+00	2026-12-26 09:40:52.349448+00	1	{"tickets": [1, 2, 3, 4, 5, 6]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{}	deliver	{}	\N	\N
8	completed	1	32767	2026-12-26 09:40:52.461637+00	2026-12-26 09:40:52.457157+00	2026-12-26 09:40:52.478514+00	2026-12-26 09:40:52.457157+00	1	{"replay_id": "rpl_01R5Q8JBM0000008DF4SD5V01J"}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	replay	{}	replay	{}	\N	\N
2	scheduled	0	32767	2026-12-26 09:40:52.401032+00	2026-12-26 09:40:52.394396+00	\N	2026-12-26 10:40:52.406412+00	1	{"tickets": [101]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
5	scheduled	0	32767	2026-12-26 09:40:52.415973+00	2026-12-26 09:40:52.411068+00	\N	2026-12-26 10:40:52.420769+00	1	{"tickets": [104]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
3	scheduled	0	32767	2026-12-26 09:40:52.415973+00	2026-12-26 09:40:52.411068+00	\N	2026-12-26 10:40:52.421439+00	1	{"tickets": [102]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
4	scheduled	0	32767	2026-12-26 09:40:52.415973+00	2026-12-26 09:40:52.411068+00	\N	2026-12-26 10:40:52.421575+00	1	{"tickets": [103]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
6	scheduled	0	32767	2026-12-26 09:40:52.421317+00	2026-12-26 09:40:52.419136+00	\N	2026-12-26 10:40:52.423196+00	1	{"tickets": [105]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
7	scheduled	0	32767	2026-12-26 09:40:52.431714+00	2026-12-26 09:40:52.428474+00	\N	2026-12-26 10:40:52.434988+00	1	{"tickets": [106]}	{node_WWXUZXROOUV2II3QRDLPXMJX52}	\N	deliver	{"snoozes": 1}	deliver	{}	\N	\N
\.


--
-- Data for Name: river_leader; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.river_leader (elected_at, expires_at, leader_id, name) FROM stdin;
2026-12-26 09:40:52.220131+00	2026-12-26 09:41:07.220131+00	node_WWXUZXROOUV2II3QRDLPXMJX52	default
\.


--
-- Data for Name: river_migration; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.river_migration (line, version, created_at) FROM stdin;
main	1	2026-12-26 09:40:51.856476+00
main	2	2026-12-26 09:40:51.867242+00
main	3	2026-12-26 09:40:51.888539+00
main	4	2026-12-26 09:40:51.892761+00
main	5	2026-12-26 09:40:51.90015+00
main	6	2026-12-26 09:40:51.916642+00
main	7	2026-12-26 09:40:51.921254+00
main	8	2026-12-26 09:40:51.935245+00
\.


--
-- Data for Name: river_notification; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.river_notification (id, created_at, payload, topic) FROM stdin;
\.


--
-- Data for Name: river_queue; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.river_queue (name, created_at, metadata, paused_at, updated_at) FROM stdin;
mail	2026-12-26 09:40:52.217917+00	{}	\N	2026-12-26 09:40:52.217917+00
cleanup	2026-12-26 09:40:52.219985+00	{}	\N	2026-12-26 09:40:52.219985+00
deliver	2026-12-26 09:40:52.220284+00	{}	\N	2026-12-26 09:40:52.220284+00
replay	2026-12-26 09:40:52.22049+00	{}	\N	2026-12-26 09:40:52.22049+00
notice	2026-12-26 09:40:52.220637+00	{}	\N	2026-12-26 09:40:52.220637+00
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.tokens (id, digest, organization_id, name, scope, created_at, expires_at) FROM stdin;
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: redial; Owner: -
--

COPY redial.webhooks (id, organization_id, request_id, url, description, events, filter, ordered, header_names, body_format, policy, key_id, credentials, created_at, updated_at) FROM stdin;
whk_01R5Q8JBM0000000EPJBP803WP	acme		http://receiver.invalid		{*}		f	{}	envelope	hourly	3eb1bd439947eb76	\\x33672bd15cf8d8f5313b693ec523f4e3f91f9bc96ee8f29942ec0e6e83338bbfda835d9e63b07afb1edd7eba03613f398333bf1a4cea232718dfcb286253412ac19bed5d46488c1e44d2b4b550ea3d663811a21f4ad7de83	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
whk_01R5Q8JBM0000000M1ETXAYMMR	acme		http://receiver.invalid		{*}		f	{}	envelope	once	3eb1bd439947eb76	\\x44e6f25e26d8d3190d7fa5b8e95092720134266e00d27583f275d20007649c3ee94c0fb9d032f0b887767b0a8f6dde44b039fa1e86da78f7e65600cfa647a65a4510c210988c627dbbcb540b5bd6702bd3f7cf71bf21c6a3	2031-03-03 09:00:00+00	2031-03-03 09:00:00+00
\.


--
-- Name: event_types_position_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.event_types_position_seq', 1, false);


--
-- Name: migrations_id_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.migrations_id_seq', 3, true);


--
-- Name: organizations_position_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.organizations_position_seq', 2, true);


--
-- Name: outbox_id_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.outbox_id_seq', 1, false);


--
-- Name: policies_position_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.policies_position_seq', 4, true);


--
-- Name: positions; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.positions', 1, false);


--
-- Name: river_job_id_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.river_job_id_seq', 9, true);


--
-- Name: river_notification_id_seq; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.river_notification_id_seq', 1, false);


--
-- Name: tickets; Type: SEQUENCE SET; Schema: redial; Owner: -
--

SELECT pg_catalog.setval('redial.tickets', 300, true);


--
-- Name: attempt_hours attempt_hours_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.attempt_hours
    ADD CONSTRAINT attempt_hours_pkey PRIMARY KEY (webhook_id, start);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (webhook_id, status, id);


--
-- Name: deliveries deliveries_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);


--
-- Name: event_types event_types_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (name);


--
-- Name: event_types event_types_position_key; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.event_types
    ADD CONSTRAINT event_types_position_key UNIQUE ("position");


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


--
-- Name: lanes lanes_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (webhook_id);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);


--
-- Name: nodes nodes_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);


--
-- Name: organizations organizations_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.organizations
    ADD CONSTRAINT organizations_pkey PRIMARY KEY (id);


--
-- Name: organizations organizations_position_key; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.organizations
    ADD CONSTRAINT organizations_position_key UNIQUE ("position");


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);


--
-- Name: policies policies_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (name);


--
-- Name: policies policies_position_key; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.policies
    ADD CONSTRAINT policies_position_key UNIQUE ("position");


--
-- Name: replay_quotas replay_quotas_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.replay_quotas
    ADD CONSTRAINT replay_quotas_pkey PRIMARY KEY (organization_id);


--
-- Name: replays replays_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.replays
    ADD CONSTRAINT replays_pkey PRIMARY KEY (id);


--
-- Name: river_job river_job_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);


--
-- Name: river_leader river_leader_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);


--
-- Name: river_migration river_migration_pkey1; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);


--
-- Name: river_notification river_notification_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);


--
-- Name: river_queue river_queue_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);


--
-- Name: tokens tokens_digest_key; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);


--
-- Name: attempts_by_event; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX attempts_by_event ON redial.attempts USING btree (event_id, webhook_id);


--
-- Name: attempts_by_type; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX attempts_by_type ON redial.attempts USING btree (webhook_id, event_type, status, id);


--
-- Name: attempts_outstanding; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX attempts_outstanding ON redial.attempts USING btree (webhook_id, id) WHERE outstanding;


--
-- Name: deliveries_blocked; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_blocked ON redial.deliveries USING btree (webhook_id, "position") WHERE (stage = 'blocked'::text);


--
-- Name: deliveries_by_event; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_by_event ON redial.deliveries USING btree (event_id, webhook_id);


--
-- Name: deliveries_by_ticket; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_by_ticket ON redial.deliveries USING btree (ticket) WHERE (ticket <> 0);


--
-- Name: deliveries_by_webhook; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_by_webhook ON redial.deliveries USING btree (webhook_id, status, id);


--
-- Name: deliveries_in_order; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_in_order ON redial.deliveries USING btree (webhook_id, ordering_key, "position") WHERE ((ordering_key <> ''::text) AND (finished_at IS NULL));


--
-- Name: deliveries_waiting; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX deliveries_waiting ON redial.deliveries USING btree (webhook_id, ((trigger = 'replay'::text)), next_attempt_at, id) WHERE (stage = 'waiting'::text);


--
-- Name: events_by_key; Type: INDEX; Schema: redial; Owner: -
--

CREATE UNIQUE INDEX events_by_key ON redial.events USING btree (idempotency_key, organization_id) WHERE (idempotency_key <> ''::text);


--
-- Name: events_by_organization; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX events_by_organization ON redial.events USING btree (organization_id, id);


--
-- Name: events_by_tag; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX events_by_tag ON redial.events USING gin (tags) WHERE (tags <> '{}'::text[]);


--
-- Name: events_to_sweep; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX events_to_sweep ON redial.events USING btree (organization_id, kept_from);


--
-- Name: lanes_by_organization; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX lanes_by_organization ON redial.lanes USING btree (organization_id);


--
-- Name: lanes_in_trouble; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX lanes_in_trouble ON redial.lanes USING btree (status) WHERE (status <> 'active'::text);


--
-- Name: outbox_by_key; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX outbox_by_key ON redial.outbox USING btree (idempotency_key, organization_id) WHERE (idempotency_key <> ''::text);


--
-- Name: replays_by_request; Type: INDEX; Schema: redial; Owner: -
--

CREATE UNIQUE INDEX replays_by_request ON redial.replays USING btree (webhook_id, request_id) WHERE (request_id <> ''::text);


--
-- Name: replays_by_webhook; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX replays_by_webhook ON redial.replays USING btree (webhook_id, id);


--
-- Name: river_job_args_index; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_job_args_index ON redial.river_job USING gin (args);


--
-- Name: river_job_kind; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_job_kind ON redial.river_job USING btree (kind);


--
-- Name: river_job_metadata_index; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_job_metadata_index ON redial.river_job USING gin (metadata);


--
-- Name: river_job_prioritized_fetching_index; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_job_prioritized_fetching_index ON redial.river_job USING btree (state, queue, priority, scheduled_at, id);


--
-- Name: river_job_state_and_finalized_at_index; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_job_state_and_finalized_at_index ON redial.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);


--
-- Name: river_job_unique_idx; Type: INDEX; Schema: redial; Owner: -
--

CREATE UNIQUE INDEX river_job_unique_idx ON redial.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND redial.river_job_state_in_bitmask(unique_states, state));


--
-- Name: river_notification_created_at_idx; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_notification_created_at_idx ON redial.river_notification USING btree (created_at);


--
-- Name: river_notification_topic_id_idx; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX river_notification_topic_id_idx ON redial.river_notification USING btree (topic, id);


--
-- Name: tokens_by_organization; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX tokens_by_organization ON redial.tokens USING btree (organization_id, id);


--
-- Name: tokens_to_sweep; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX tokens_to_sweep ON redial.tokens USING btree (expires_at, id);


--
-- Name: webhooks_by_organization; Type: INDEX; Schema: redial; Owner: -
--

CREATE INDEX webhooks_by_organization ON redial.webhooks USING btree (organization_id, id);


--
-- Name: webhooks_by_request; Type: INDEX; Schema: redial; Owner: -
--

CREATE UNIQUE INDEX webhooks_by_request ON redial.webhooks USING btree (organization_id, request_id) WHERE (request_id <> ''::text);


--
-- Name: organizations known_policy; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.organizations
    ADD CONSTRAINT known_policy FOREIGN KEY (policy) REFERENCES redial.policies(name);


--
-- Name: webhooks known_policy; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.webhooks
    ADD CONSTRAINT known_policy FOREIGN KEY (policy) REFERENCES redial.policies(name);


--
-- Name: lanes lanes_webhook_id_fkey; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.lanes
    ADD CONSTRAINT lanes_webhook_id_fkey FOREIGN KEY (webhook_id) REFERENCES redial.webhooks(id) ON DELETE CASCADE;


--
-- Name: replay_quotas replay_quotas_organization_id_fkey; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.replay_quotas
    ADD CONSTRAINT replay_quotas_organization_id_fkey FOREIGN KEY (organization_id) REFERENCES redial.organizations(id) ON DELETE CASCADE;


--
-- Name: replays replays_webhook_id_fkey; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.replays
    ADD CONSTRAINT replays_webhook_id_fkey FOREIGN KEY (webhook_id) REFERENCES redial.webhooks(id) ON DELETE CASCADE;


--
-- Name: tokens tokens_organization_id_fkey; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.tokens
    ADD CONSTRAINT tokens_organization_id_fkey FOREIGN KEY (organization_id) REFERENCES redial.organizations(id) ON DELETE CASCADE;


--
-- Name: webhooks webhooks_organization_id_fkey; Type: FK CONSTRAINT; Schema: redial; Owner: -
--

ALTER TABLE ONLY redial.webhooks
    ADD CONSTRAINT webhooks_organization_id_fkey FOREIGN KEY (organization_id) REFERENCES redial.organizations(id);


--
-- Name: FUNCTION publish(organization_id text, type text, data text, idempotency_key text, ordering_key text, tags text[], occurred_at timestamp with time zone); Type: ACL; Schema: redial; Owner: -
--

REVOKE ALL ON FUNCTION redial.publish(organization_id text, type text, data text, idempotency_key text, ordering_key text, tags text[], occurred_at timestamp with time zone) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


