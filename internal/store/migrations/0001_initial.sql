-- +goose Up

-- Generated ids sort by the time at which they were made, to the microsecond.
-- With the "C" collation, an index on an id is therefore an index on time.

CREATE TABLE redial.policies (
    name       text COLLATE "C" PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    definition jsonb -- NULL for a built-in policy, which the program defines.
);
INSERT INTO redial.policies (name) VALUES ('strict'), ('standard');

CREATE TABLE redial.organizations (
    id                 text COLLATE "C" PRIMARY KEY,
    position           bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    name               text NOT NULL,
    owner_emails       text[] NOT NULL,
    policy             text COLLATE "C" CONSTRAINT known_policy REFERENCES redial.policies,
    retention          interval NOT NULL,
    daily_replay_quota integer NOT NULL,
    created_at         timestamptz NOT NULL,
    deleted            boolean NOT NULL DEFAULT false -- It holds the id until the erasure ends.
);
INSERT INTO redial.organizations (id, name, owner_emails, retention, daily_replay_quota, created_at)
VALUES ('operator', 'Operator', '{}', '72 hours', 20, now());

-- API keys and, with an expiry, portal tokens. A token is long and random, so a
-- fast hash is enough to keep a copy of this table from being of use.
CREATE TABLE redial.tokens (
    id              text COLLATE "C" PRIMARY KEY,
    digest          bytea NOT NULL UNIQUE,
    organization_id text COLLATE "C" REFERENCES redial.organizations ON DELETE CASCADE,
    name            text NOT NULL,
    scope           text NOT NULL,
    created_at      timestamptz NOT NULL,
    expires_at      timestamptz
);
CREATE INDEX tokens_by_organization ON redial.tokens (organization_id, id);
CREATE INDEX tokens_to_sweep ON redial.tokens (expires_at, id);

CREATE TABLE redial.event_types (
    name        text COLLATE "C" PRIMARY KEY,
    position    bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    description text NOT NULL,
    example     bytea NOT NULL
);

CREATE TABLE redial.webhooks (
    id              text COLLATE "C" PRIMARY KEY,
    organization_id text COLLATE "C" NOT NULL REFERENCES redial.organizations,
    request_id      text NOT NULL,
    url             text NOT NULL, -- Any password is masked here, and kept in credentials.
    description     text NOT NULL,
    events          text[] NOT NULL,
    filter          text NOT NULL,
    ordered         boolean NOT NULL,
    header_names    text[] NOT NULL,
    body_format     text NOT NULL,
    policy          text COLLATE "C" CONSTRAINT known_policy REFERENCES redial.policies,
    key_id          text NOT NULL,
    credentials     bytea NOT NULL, -- Encrypted with the key that key_id names.
    created_at      timestamptz NOT NULL,
    updated_at      timestamptz NOT NULL
);
CREATE INDEX webhooks_by_organization ON redial.webhooks (organization_id, id);
CREATE UNIQUE INDEX webhooks_by_request ON redial.webhooks (organization_id, request_id) WHERE request_id <> '';

-- A lane is the part of a webhook that changes with every delivery: its limits,
-- its counts and its health. Its row is also the webhook's lock. It is loosely
-- packed, and its busy columns are in no index, so updates stay within a page.
CREATE TABLE redial.lanes (
    webhook_id        text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    organization_id   text COLLATE "C" NOT NULL,
    max_in_flight     integer NOT NULL,
    window_size       integer NOT NULL,
    in_flight         integer NOT NULL DEFAULT 0, -- Deliveries in the stage 'admitted'.
    waiting           bigint NOT NULL DEFAULT 0,  -- Deliveries in the stage 'waiting'.
    pending           bigint NOT NULL DEFAULT 0,  -- Deliveries in any stage but 'finished'.
    -- No live delivery that waits fell due before this. Admission starts here, and not
    -- among the dead entries that earlier ones leave in deliveries_waiting until a vacuum.
    front             timestamptz NOT NULL,
    rate_limit        double precision NOT NULL DEFAULT 0,
    tokens            double precision NOT NULL DEFAULT 0,
    refilled_at       timestamptz,
    wake_at           timestamptz,                -- When a job will look at the bucket again.
    -- The latest hour's totals are kept here, where counting costs no further write.
    hour              timestamptz,
    hour_delivered    integer NOT NULL DEFAULT 0,
    hour_failed       integer NOT NULL DEFAULT 0,
    hour_duration_ms  bigint NOT NULL DEFAULT 0,
    status            text NOT NULL DEFAULT 'active',
    pause_reason      text NOT NULL DEFAULT '',
    epoch             integer NOT NULL DEFAULT 0,
    created_at        timestamptz NOT NULL,
    last_success_at   timestamptz,
    paused_at         timestamptz,
    resumed_at        timestamptz,
    failing_since     timestamptz,
    last_failed_at    timestamptz,
    failed_deliveries integer NOT NULL DEFAULT 0,
    last_failure      text NOT NULL DEFAULT '',
    last_status_code  integer NOT NULL DEFAULT 0,
    notices           jsonb NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);
CREATE INDEX lanes_by_organization ON redial.lanes (organization_id);
CREATE INDEX lanes_in_trouble ON redial.lanes (status) WHERE status <> 'active';

-- The large tables have no foreign keys, which would cost a row lock for
-- each insert and make a deletion one long statement.

CREATE TABLE redial.events (
    id              text COLLATE "C" PRIMARY KEY,
    organization_id text COLLATE "C" NOT NULL,
    type            text COLLATE "C" NOT NULL,
    occurred_at     timestamptz NOT NULL,
    data            bytea NOT NULL, -- json, jsonb and text would change or refuse bytes.
    tags            text[] NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL,
    ordering_key    text COLLATE "C" NOT NULL,
    trace_parent    text NOT NULL, -- The W3C trace context of the call that published it.
    withdrawn       boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL,
    -- The sweep looks at the event one retention period after this. If a delivery
    -- still keeps it then, the sweep moves this on and need not look again soon.
    kept_from       timestamptz NOT NULL
);
CREATE INDEX events_by_organization ON redial.events (organization_id, id);
CREATE INDEX events_to_sweep ON redial.events (organization_id, kept_from);
CREATE UNIQUE INDEX events_by_key ON redial.events (idempotency_key, organization_id) WHERE idempotency_key <> '';
CREATE INDEX events_by_tag ON redial.events USING gin (tags) WHERE tags <> '{}';

-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE redial.events ALTER COLUMN data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- A server built without lz4 keeps its slower default.
END
$$;
-- +goose StatementEnd

CREATE TABLE redial.deliveries (
    id              text COLLATE "C" PRIMARY KEY,
    webhook_id      text COLLATE "C" NOT NULL,
    event_id        text COLLATE "C" NOT NULL,
    event_type      text COLLATE "C" NOT NULL,
    trigger         text NOT NULL,
    replay_id       text COLLATE "C" NOT NULL,
    status          text COLLATE "C" NOT NULL DEFAULT 'pending',
    end_reason      text NOT NULL DEFAULT '',
    stage           text NOT NULL,             -- 'blocked', 'waiting', 'admitted', 'snoozed' or 'finished'.
    ticket          bigint NOT NULL DEFAULT 0, -- That of the job that has it, if one does.
    ordering_key    text COLLATE "C" NOT NULL, -- Empty unless it must wait its turn.
    position        bigint NOT NULL,           -- Its turn among the deliveries with that key.
    attempt_count   integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz,
    created_at      timestamptz NOT NULL,
    finished_at     timestamptz
) WITH (
    -- The queue's indexes fill with dead entries, so a vacuum must not wait for a
    -- fifth of a large table to be dead.
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 50000,
    vacuum_index_cleanup = on
);
CREATE INDEX deliveries_by_webhook ON redial.deliveries (webhook_id, status, id);
CREATE INDEX deliveries_by_event ON redial.deliveries (event_id, webhook_id);
CREATE INDEX deliveries_waiting ON redial.deliveries (webhook_id, (trigger = 'replay'), next_attempt_at, id)
    WHERE stage = 'waiting';
CREATE INDEX deliveries_by_ticket ON redial.deliveries (ticket) WHERE ticket <> 0;
CREATE INDEX deliveries_in_order ON redial.deliveries (webhook_id, ordering_key, position)
    WHERE ordering_key <> '' AND finished_at IS NULL;
CREATE INDEX deliveries_blocked ON redial.deliveries (webhook_id, position) WHERE stage = 'blocked';
CREATE SEQUENCE redial.tickets CACHE 100;
CREATE SEQUENCE redial.positions; -- With a cache, connections would not draw in order.

CREATE TABLE redial.attempts (
    id                   text COLLATE "C" NOT NULL,
    webhook_id           text COLLATE "C" NOT NULL,
    status               text COLLATE "C" NOT NULL,
    delivery_id          text COLLATE "C" NOT NULL,
    event_id             text COLLATE "C" NOT NULL,
    event_type           text COLLATE "C" NOT NULL,
    number               integer NOT NULL,
    trigger              text NOT NULL,
    url                  text NOT NULL,
    response_status_code integer NOT NULL,
    response_headers     json NOT NULL,
    response_body        bytea NOT NULL,
    duration_ms          integer NOT NULL,
    failure_reason       text NOT NULL,
    error                text NOT NULL,
    attempted_at         timestamptz NOT NULL,
    -- True for a failure until a later success makes up for it. It spares a replay
    -- the failures that retries have mended, however many they are.
    outstanding          boolean NOT NULL,
    PRIMARY KEY (webhook_id, status, id)
);
CREATE INDEX attempts_by_event ON redial.attempts (event_id, webhook_id);
CREATE INDEX attempts_by_type ON redial.attempts (webhook_id, event_type, status, id);
CREATE INDEX attempts_outstanding ON redial.attempts (webhook_id, id) WHERE outstanding;

-- The totals of the hours before the one on the lane.
CREATE TABLE redial.attempt_hours (
    webhook_id  text COLLATE "C" NOT NULL,
    start       timestamptz NOT NULL,
    delivered   integer NOT NULL,
    failed      integer NOT NULL,
    duration_ms bigint NOT NULL,
    PRIMARY KEY (webhook_id, start)
);

-- An event is kept for the retention period from its publishing or from this
-- time, whichever is later.
-- +goose StatementBegin
CREATE FUNCTION redial.deliveries_ended_at(event_id text) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce(max(coalesce(d.finished_at, 'infinity')), '-infinity')
    FROM redial.deliveries d
    WHERE d.event_id = $1
$$;
-- +goose StatementEnd

-- When the delivery that has waited longest for a slot, or for its turn, fell due.
-- +goose StatementBegin
CREATE FUNCTION redial.oldest_due_at(webhook_id text) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT min(head.next_attempt_at)
    FROM (
        (SELECT d.next_attempt_at FROM redial.deliveries d WHERE d.webhook_id = $1 AND d.stage = 'waiting'
         ORDER BY d.trigger = 'replay', d.next_attempt_at LIMIT 1)
        UNION ALL
        (SELECT d.next_attempt_at FROM redial.deliveries d WHERE d.webhook_id = $1 AND d.stage = 'blocked' ORDER BY d.position LIMIT 1)
    ) head
$$;
-- +goose StatementEnd

CREATE TABLE redial.replays (
    id             text COLLATE "C" PRIMARY KEY,
    webhook_id     text COLLATE "C" NOT NULL REFERENCES redial.webhooks ON DELETE CASCADE,
    request_id     text NOT NULL,
    since          timestamptz NOT NULL,
    until          timestamptz NOT NULL,
    include_missed boolean NOT NULL,
    status         text NOT NULL,
    selected       integer NOT NULL DEFAULT 0,
    delivered      integer NOT NULL DEFAULT 0,
    failed         integer NOT NULL DEFAULT 0,
    cancelled      integer NOT NULL DEFAULT 0,
    next_since     timestamptz,
    created_at     timestamptz NOT NULL
);
CREATE INDEX replays_by_webhook ON redial.replays (webhook_id, id);
CREATE UNIQUE INDEX replays_by_request ON redial.replays (webhook_id, request_id) WHERE request_id <> '';

-- Counted apart from replays, so that deleting a webhook gives no quota back.
CREATE TABLE redial.replay_quotas (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.organizations ON DELETE CASCADE,
    day             timestamptz NOT NULL, -- Midnight UTC.
    used            integer NOT NULL
);

-- Unlogged, so that a heartbeat never waits for the disk.
CREATE UNLOGGED TABLE redial.nodes (
    id      text PRIMARY KEY,
    seen_at timestamptz NOT NULL
);
