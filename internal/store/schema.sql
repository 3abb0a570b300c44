-- Today's schema. The migrations make it, a test checks that they agree with this file, and
-- sqlc reads it. The functions that only applications and triggers call are in the migrations.
--
-- Generated ids sort by the time at which they were made, to the microsecond, so an index on
-- an id is an index on time. The large tables store an id's 128 bits as a uuid, and name a
-- webhook by the number of its lane. They have no foreign keys, which would cost a row lock
-- for each insert and make a deletion one long statement.

CREATE TYPE redial.stage AS ENUM ('blocked', 'waiting', 'replaying', 'retrying', 'admitted');
CREATE TYPE redial.status AS ENUM ('pending', 'delivered', 'failed', 'cancelled');
CREATE TYPE redial.trigger AS ENUM ('publish', 'replay', 'resend');

-- The quarter of a second in which an id was made. The indexes for lists by event type have
-- this in place of the id, so rows of one moment share a key and take six bytes each. A list
-- reads the moments in order, and sorts the rows of each.
CREATE FUNCTION redial.moment(id uuid) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$ SELECT substr(uuid_send($1), 1, 5) $$;

--
-- Settings
--

CREATE TABLE redial.policies (
    name       text COLLATE "C" PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    definition jsonb -- NULL for a built-in policy, which the program defines.
);

-- What new webhooks and organizations start with. It has one row.
CREATE TABLE redial.defaults (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    body_format    text NOT NULL DEFAULT 'envelope',
    signatures     jsonb NOT NULL DEFAULT '[]',
    retention      interval NOT NULL DEFAULT '72 hours',
    owed_retention interval NOT NULL DEFAULT '0', -- Zero follows an organization's retention.
    policy         text COLLATE "C" CONSTRAINT known_policy REFERENCES redial.policies,
    max_webhooks   integer NOT NULL DEFAULT 50,
    validation     text NOT NULL DEFAULT 'warn' -- A change of it changes the revision that all organizations share.
);

CREATE TABLE redial.organizations (
    id                   text COLLATE "C" PRIMARY KEY,
    position             bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE, -- The large tables name it by this.
    name                 text NOT NULL,
    owner_emails         text[] NOT NULL,
    policy               text COLLATE "C" CONSTRAINT known_policy REFERENCES redial.policies,
    retention            interval NOT NULL,
    daily_replay_quota   integer NOT NULL,
    created_at           timestamptz NOT NULL,
    deleted              boolean NOT NULL DEFAULT false, -- It keeps the id taken until the erasure ends.
    metadata             jsonb NOT NULL DEFAULT '{}',
    given_owed_retention interval NOT NULL DEFAULT '0', -- Zero means the default for its retention.
    owed_retention       interval NOT NULL DEFAULT '720 hours', -- The value in force.
    given_max_webhooks   integer NOT NULL DEFAULT 0, -- Zero means the default.
    max_webhooks         integer NOT NULL DEFAULT 50, -- The value in force.
    external_id          text COLLATE "C" NOT NULL DEFAULT '',
    role_external_id     text NOT NULL DEFAULT gen_random_uuid()::text -- What its AWS roles demand.
);
CREATE UNIQUE INDEX organizations_by_external_id ON redial.organizations (external_id) WHERE external_id <> '';

CREATE TABLE redial.event_types (
    name        text COLLATE "C" PRIMARY KEY,
    position    bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    description text NOT NULL,
    example     bytea NOT NULL,
    schema      bytea, -- A JSON Schema, or NULL.
    deprecated  boolean NOT NULL DEFAULT false,
    hidden      boolean NOT NULL DEFAULT false,
    schema_digest bytea GENERATED ALWAYS AS (sha256(schema)) STORED, -- Nodes cache the compiled schema under it.
    created_at  timestamptz NOT NULL,
    updated_at  timestamptz NOT NULL
);

-- The types whose events have had problems of late.
CREATE TABLE redial.event_problems (
    type    text COLLATE "C" PRIMARY KEY,
    count   bigint NOT NULL,
    last_at timestamptz NOT NULL,
    problem text NOT NULL, -- The latest. It may quote the names of its event's properties.
    organization_id text COLLATE "C" NOT NULL -- Whose event that was. Both are empty after an erasure.
);

-- When each organization last had events erased. A problem that a node noted before then, and
-- saves later, is stored without its text.
CREATE TABLE redial.last_erasures (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.organizations ON DELETE CASCADE,
    erased_at       timestamptz NOT NULL
);

-- How many invalid events of a type were stored in the latest hour that had any. The operator
-- is told only of the first.
CREATE TABLE redial.invalid_counts (
    type  text COLLATE "C" PRIMARY KEY, -- Empty for all that are not in the catalog.
    hour  timestamptz NOT NULL,
    count bigint NOT NULL
);

-- What a webhook's owner has chosen. Its limits and its health are in its lane.
CREATE TABLE redial.webhooks (
    id                text COLLATE "C" PRIMARY KEY,
    organization_id   text COLLATE "C" NOT NULL REFERENCES redial.organizations,
    request_id        text NOT NULL,   -- Of the call that created it, so that a repeat creates no other.
    url               text NOT NULL,   -- Any password, and a secret path and query, are masked here and kept in credentials.
    description       text NOT NULL,
    events            text[] NOT NULL, -- The types that it subscribes to. One that ends in * is a prefix.
    filter            text NOT NULL,   -- A CEL expression. Empty passes every event.
    ordered           boolean NOT NULL,
    header_names      text[] NOT NULL, -- The headers' values are in credentials.
    body_format       text NOT NULL,
    policy            text COLLATE "C" CONSTRAINT known_policy REFERENCES redial.policies, -- NULL for its organization's.
    encryption_key_id text NOT NULL,
    credentials       bytea NOT NULL,  -- Encrypted with the key that encryption_key_id names.
    created_at        timestamptz NOT NULL,
    updated_at        timestamptz NOT NULL,
    settings          bytea NOT NULL DEFAULT '', -- The other settings that are not secret, as a protobuf message.
    kind              text NOT NULL DEFAULT 'http',
    external_id       text COLLATE "C" NOT NULL DEFAULT '',
    channels          text[] -- A copy of those in settings, which are too large for routing to read.
);
CREATE UNIQUE INDEX webhooks_by_external_id ON redial.webhooks (external_id, organization_id) WHERE external_id <> '';
CREATE INDEX webhooks_by_organization ON redial.webhooks (organization_id, id);
CREATE UNIQUE INDEX webhooks_by_request ON redial.webhooks (organization_id, request_id) WHERE request_id <> '';

-- Credentials in the form of schema 18. A node converts them as it starts, since that takes its key.
CREATE TABLE redial.unconverted_credentials (
    webhook_id        text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    encryption_key_id text NOT NULL,
    credentials       bytea NOT NULL
);

-- The webhooks of schema 23 or earlier. A node hides the URLs that look like keys as it starts.
CREATE TABLE redial.unconverted_urls (
    webhook_id text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE
);

-- The webhooks whose earlier attempts may show a secret URL. The sweep masks those in order of id.
CREATE TABLE redial.unmasked_attempts (
    webhook_id   text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    since        timestamptz NOT NULL, -- No attempt that began after this shows one.
    masked_until uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'
);

-- The pull webhooks that are deleted once nobody has pulled for a while.
CREATE TABLE redial.temporary_webhooks (
    webhook_id   text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    idle_timeout interval NOT NULL,
    pulled_at    timestamptz NOT NULL
);

-- API keys, portal links and sessions. A token is long and random, so a fast hash is
-- enough to keep a copy of this table from being of use.
CREATE TABLE redial.tokens (
    id              text COLLATE "C" PRIMARY KEY,
    digest          bytea NOT NULL UNIQUE,
    organization_id text COLLATE "C" REFERENCES redial.organizations ON DELETE CASCADE,
    name            text NOT NULL,
    scope           text NOT NULL,
    created_at      timestamptz NOT NULL,
    expires_at      timestamptz,
    webhook_id      text COLLATE "C" REFERENCES redial.webhooks ON DELETE CASCADE, -- For the scope pull.
    by_operator     boolean NOT NULL DEFAULT false, -- A portal link whose bearer is one of the operator's people.
    kind            text NOT NULL, -- key, link or session.
    -- What made a link or a session, which ends with it: another token, or an admin key. A node
    -- accepts the token only if it has every admin key that is marked here. See account/identify.go.
    parent_id       text COLLATE "C" CONSTRAINT known_parent REFERENCES redial.tokens ON DELETE CASCADE,
    admin_key_marks text[] NOT NULL DEFAULT '{}',
    created_by      text NOT NULL DEFAULT '',
    created_by_operator boolean NOT NULL DEFAULT true,
    last_used_at    timestamptz
);
CREATE INDEX tokens_by_organization ON redial.tokens (organization_id, id);
CREATE INDEX tokens_by_webhook ON redial.tokens (webhook_id) WHERE webhook_id IS NOT NULL;
CREATE INDEX tokens_by_kind ON redial.tokens (kind, id);
CREATE INDEX tokens_by_parent ON redial.tokens (parent_id, id) WHERE parent_id IS NOT NULL;
CREATE INDEX tokens_to_sweep ON redial.tokens (expires_at, id);

-- Nodes cache settings under their organization's revision, which triggers change with every
-- edit of the organization, its webhooks, its hold, a policy or what events are checked by. It is
-- random, since a counter could repeat itself after a failover.
CREATE TABLE redial.revisions (
    organization_id text COLLATE "C" PRIMARY KEY, -- Empty for what all organizations share.
    revision        bigint NOT NULL DEFAULT (random() * 9e18)::bigint,
    routing_version bigint NOT NULL DEFAULT 1 -- Counts the changes to its webhooks' subscriptions.
);

CREATE VIEW redial.current_revisions AS
SELECT r.organization_id, (r.revision # (SELECT p.revision FROM redial.revisions p WHERE p.organization_id = ''))::bigint AS revision
FROM redial.revisions r;

-- A webhook's subscriptions from one routing version until, but not including, another. An
-- event notes its version, so a publish writes nothing for a webhook that does not subscribe.
-- The times serve the events that have no version.
CREATE TABLE redial.subscription_history (
    organization_id text COLLATE "C" NOT NULL REFERENCES redial.revisions ON DELETE CASCADE,
    webhook_id      text COLLATE "C" NOT NULL,
    events          text[] NOT NULL,
    since_version   bigint NOT NULL,
    until_version   bigint,
    since           timestamptz NOT NULL,
    until           timestamptz,
    PRIMARY KEY (organization_id, webhook_id, since_version)
);
CREATE INDEX subscriptions_ended ON redial.subscription_history (organization_id, until) WHERE until IS NOT NULL;

-- The operator's stops to sending. A row outlasts its release.
CREATE TABLE redial.holds (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.revisions ON DELETE CASCADE, -- Empty for all.
    reason          text NOT NULL,
    created_at      timestamptz NOT NULL,
    released_at     timestamptz,
    past            tstzmultirange NOT NULL DEFAULT '{}' -- The times of the holds that have been released.
);
CREATE INDEX holds_unreleased ON redial.holds (organization_id) WHERE released_at IS NULL;
CREATE VIEW redial.holds_in_place AS SELECT organization_id, reason, created_at FROM redial.holds WHERE released_at IS NULL;

--
-- Work. Only the queue package writes lanes, queue and owed, and it does so under the lane's
-- lock. The exception is that rows go with their event or their webhook.
--

-- A lane is the part of a webhook that changes with every delivery: its limits, its counts
-- and its health. Its row is also the webhook's lock. It is loosely packed, and its busy
-- columns are in no index, so most updates stay within a page.
--
-- An open snapshot, such as a dump's, keeps every old version of the row, and a lookup reads
-- them all. So the generation goes up with every 16th write, and the frequent statements add
-- "ORDER BY generation DESC LIMIT 1", which stops them short of the earlier generations.
-- A number and a webhook still have one row each.
CREATE TABLE redial.lanes (
    number            integer GENERATED ALWAYS AS IDENTITY,
    webhook_id        text COLLATE "C" NOT NULL REFERENCES redial.webhooks ON DELETE CASCADE,
    organization_id   text COLLATE "C" NOT NULL,
    created_at        timestamptz NOT NULL,
    pull              boolean NOT NULL DEFAULT false, -- It admits deliveries only when a consumer asks.
    pulled_at         timestamptz, -- When a consumer last asked while deliveries were pending.

    max_in_flight     integer NOT NULL,
    window_size       integer NOT NULL,
    rate_limit        double precision NOT NULL DEFAULT 0,
    tokens            double precision NOT NULL DEFAULT 0,
    refilled_at       timestamptz,
    wake_at           timestamptz, -- When a job will run admission, for a retry or the rate limit.

    -- How many of its deliveries are admitted, in three other stages, and in any stage.
    in_flight         integer NOT NULL DEFAULT 0,
    waiting           bigint NOT NULL DEFAULT 0,
    replaying         bigint NOT NULL DEFAULT 0,
    retrying          bigint NOT NULL DEFAULT 0,
    pending           bigint NOT NULL DEFAULT 0,
    -- No delivery of a stage is ahead of that stage's front. Admission starts there, and not
    -- among the dead index entries that earlier deliveries leave until a vacuum.
    waiting_front     uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    replaying_front   uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    retrying_front    uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    retrying_front_at timestamptz NOT NULL DEFAULT 'epoch',

    -- The latest hour's totals are kept here, where counting costs no further write.
    hour              timestamptz,
    hour_delivered    integer NOT NULL DEFAULT 0,
    hour_failed       integer NOT NULL DEFAULT 0,
    hour_duration_ms  bigint NOT NULL DEFAULT 0,

    -- See webhook.Health.
    status            text NOT NULL DEFAULT 'active',
    pause_reason      text NOT NULL DEFAULT '',
    epoch             integer NOT NULL DEFAULT 0,
    last_success_at   timestamptz,
    paused_at         timestamptz,
    resumed_at        timestamptz,
    failing_since     timestamptz,
    last_failed_at    timestamptz,
    failed_deliveries integer NOT NULL DEFAULT 0,
    last_failure      text NOT NULL DEFAULT '',
    last_status_code  integer NOT NULL DEFAULT 0,
    notices           jsonb NOT NULL DEFAULT '{}',

    writes            bigint NOT NULL DEFAULT 0,
    generation        bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (number, generation),
    CONSTRAINT lanes_by_webhook UNIQUE (webhook_id, generation)
) WITH (fillfactor = 50);
CREATE INDEX lanes_by_organization ON redial.lanes (organization_id);
CREATE INDEX lanes_in_trouble ON redial.lanes (status) WHERE status <> 'active';
CREATE INDEX lanes_that_may_wait ON redial.lanes (number) WHERE status = 'paused' OR pull;

-- When to see whether time alone has changed a degraded webhook's health. Each failure asks for a
-- review, and so does each new revision, by a trigger. Rows are never updated, so a review
-- cannot undo a request that it has not seen, and needs no lock.
CREATE TABLE redial.health_reviews (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    lane            integer, -- NULL for all the lanes of the organization.
    organization_id text COLLATE "C" NOT NULL DEFAULT '', -- Only without a lane. Empty for all.
    due_at          timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);
CREATE INDEX health_reviews_by_lane ON redial.health_reviews (lane);
CREATE INDEX health_reviews_by_time ON redial.health_reviews (due_at);

-- The lanes whose deliveries wait for a resume or for a consumer, and since when nothing has come.
CREATE VIEW redial.lanes_that_wait AS
SELECT l.number, (CASE WHEN l.status = 'paused' THEN l.paused_at ELSE greatest(l.created_at, l.pulled_at, l.resumed_at, (
           SELECT max(h.released_at) FROM redial.holds h WHERE h.organization_id IN ('', l.organization_id)
       )) END)::timestamptz AS waiting_since
FROM redial.lanes l
WHERE l.pending > 0 AND (l.status = 'paused' OR l.pull AND NOT EXISTS (SELECT FROM redial.holds_in_place h WHERE h.organization_id IN ('', l.organization_id)));

-- The deliveries that have not ended. A row is deleted when its delivery ends, so the indexes
-- fill with dead entries, and a vacuum must come early.
CREATE TABLE redial.queue (
    id            uuid NOT NULL,
    event_id      uuid NOT NULL,
    due_at        timestamptz NOT NULL,
    lease_id      bigint NOT NULL DEFAULT 0, -- Zero unless it is admitted.
    position      bigint NOT NULL,           -- Its turn among the deliveries with its ordering key.
    lane          integer NOT NULL,
    stage         redial.stage NOT NULL,
    trigger       redial.trigger NOT NULL,
    attempt_count integer NOT NULL DEFAULT 0,
    occurred_at   timestamptz, -- The event's, once a retry is due.
    -- These say what has happened while it was in flight, for its result to heed.
    overtaken     boolean NOT NULL DEFAULT false, -- A recovery has queued earlier events with its key.
    withdrawn     boolean NOT NULL DEFAULT false,
    erased        boolean NOT NULL DEFAULT false,
    event_type    text COLLATE "C" NOT NULL,
    replay_id     text COLLATE "C" NOT NULL,
    ordering_key  text COLLATE "C" NOT NULL, -- Empty unless it must wait its turn.
    PRIMARY KEY (lane, stage, id)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on, vacuum_truncate = off);
-- No event type is empty. Here and below, that condition only hides an index from queries
-- that name no type.
CREATE INDEX queue_by_event ON redial.queue (event_id, lane);
CREATE INDEX queue_repeats ON redial.queue (id) WHERE trigger <> 'publish';
CREATE INDEX queue_by_type ON redial.queue (lane, event_type, redial.moment(id)) WHERE stage <> 'admitted' AND event_type <> '';
CREATE INDEX queue_by_lease ON redial.queue (lease_id) WHERE lease_id <> 0;
CREATE INDEX queue_in_order ON redial.queue (lane, ordering_key, position, event_id, trigger DESC) WHERE ordering_key <> '';
CREATE INDEX retries_by_time ON redial.queue (lane, due_at, id) WHERE stage = 'retrying';
CREATE INDEX retries_by_age ON redial.queue (lane, occurred_at) WHERE stage = 'retrying' AND occurred_at IS NOT NULL;
CREATE SEQUENCE redial.positions; -- With a cache, connections would not draw in order.

-- A row for each event that a webhook should have had and has not acknowledged: an attempt
-- failed, its delivery expired, or a pause missed it. A withdrawn event is not owed, though
-- its rows stay until it is swept.
CREATE TABLE redial.owed (
    event_id  uuid NOT NULL,
    position  bigint NOT NULL, -- As in the queue.
    lane      integer NOT NULL,
    replay_id text COLLATE "C" NOT NULL DEFAULT '', -- The replay that is sending it, if any.
    PRIMARY KEY (event_id, lane)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on);
CREATE INDEX owed_by_lane ON redial.owed (lane, replay_id, event_id);

-- How many events have left storage while a webhook was owed them.
CREATE TABLE redial.expiries (
    webhook_id text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    count      bigint NOT NULL,
    last_at    timestamptz NOT NULL
);

CREATE TABLE redial.replays (
    id                text COLLATE "C" PRIMARY KEY,
    webhook_id        text COLLATE "C" NOT NULL REFERENCES redial.webhooks ON DELETE CASCADE,
    request_id        text NOT NULL,
    since             timestamptz NOT NULL,
    until             timestamptz NOT NULL,
    include_missed    boolean NOT NULL,
    status            text NOT NULL,
    selected          integer NOT NULL DEFAULT 0,
    delivered         integer NOT NULL DEFAULT 0,
    failed            integer NOT NULL DEFAULT 0,
    cancelled         integer NOT NULL DEFAULT 0,
    next_since        timestamptz,
    created_at        timestamptz NOT NULL,
    already_delivered integer NOT NULL DEFAULT 0, -- The part of cancelled that another delivery got through.
    recovery          boolean NOT NULL DEFAULT false,
    -- The recovery of many webhooks that it is part of, if any, and when the pause began that
    -- this ended. Such a replay keeps its next_since only until the webhook's next is queued.
    mass_recovery_id  text COLLATE "C" NOT NULL DEFAULT '',
    paused_at         timestamptz,
    cancelled_by_pause boolean NOT NULL DEFAULT false
);
CREATE INDEX replays_by_webhook ON redial.replays (webhook_id, id);
CREATE UNIQUE INDEX replays_by_request ON redial.replays (webhook_id, request_id) WHERE request_id <> '';
CREATE INDEX replays_by_mass_recovery ON redial.replays (mass_recovery_id) WHERE mass_recovery_id <> '';

-- Counted apart from replays, so that deleting a webhook gives no quota back.
CREATE TABLE redial.replay_quotas (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.organizations ON DELETE CASCADE,
    day             timestamptz NOT NULL, -- Midnight UTC.
    used            integer NOT NULL
);

-- Events that applications have published in their own transactions. Nothing here has a
-- foreign key or a unique key of the caller's choosing, so a transaction that is left open
-- has no lock that anyone else needs.
CREATE TABLE redial.outbox (
    id              bigint GENERATED ALWAYS AS IDENTITY,
    organization_id text COLLATE "C" NOT NULL,
    type            text COLLATE "C" NOT NULL,
    occurred_at     timestamptz NOT NULL,
    data            bytea NOT NULL,
    tags            text[] NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL,
    ordering_key    text COLLATE "C" NOT NULL,
    queued_at       timestamptz NOT NULL DEFAULT clock_timestamp(),
    written_by      xid8 NOT NULL DEFAULT pg_current_xact_id(), -- By this, a poll finds what has been committed since the last.
    channels        text[],
    PRIMARY KEY (organization_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);
CREATE INDEX outbox_by_transaction ON redial.outbox (written_by);
CREATE INDEX outbox_by_key ON redial.outbox (idempotency_key, organization_id) WHERE idempotency_key <> '';

--
-- The log. On the way of an event that succeeds, each row is written once.
--

CREATE TABLE redial.events (
    id              uuid PRIMARY KEY,
    organization    bigint NOT NULL,
    created_at      timestamptz NOT NULL,
    occurred_at     timestamptz NOT NULL,
    routing_version bigint, -- 0 if there were no webhooks; NULL if schema 2 stored the event.
    size            integer NOT NULL, -- Of the data as it was published.
    erased          boolean NOT NULL DEFAULT false,
    type            text COLLATE "C" NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL,
    ordering_key    text COLLATE "C" NOT NULL,
    trace_parent    text NOT NULL, -- The W3C trace context of the call that published it.
    tags            text[], -- NULL if it has none.
    missed_by       text[], -- The webhooks that it was not queued for because they were paused.
    filter_verdicts bytea,  -- See webhook.Verdicts. NULL if the event passed every filter.
    digest          bytea NOT NULL, -- The first 16 bytes of the data's SHA-256, and then of the request id's if there was one.
    data            bytea NOT NULL, -- Compressed with zstd if it is shorter than size.
    channels        text[], -- NULL if it has none.
    problem         text NOT NULL DEFAULT '', -- How the data broke its type's schema.
    invalid         boolean NOT NULL DEFAULT false -- Its problem kept it from being sent.
);
ALTER TABLE redial.events ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE INDEX events_by_organization ON redial.events (organization, id);
CREATE INDEX events_by_type ON redial.events (type, redial.moment(id)) WHERE type <> '';
CREATE INDEX events_by_organization_and_type ON redial.events (organization, type, redial.moment(id)) WHERE type <> '';
CREATE UNIQUE INDEX events_by_key ON redial.events (idempotency_key, organization) WHERE idempotency_key <> '';
CREATE INDEX events_by_tag ON redial.events USING gin (tags) WHERE tags IS NOT NULL;
CREATE INDEX events_by_channel ON redial.events USING gin (channels) WHERE channels IS NOT NULL;
CREATE INDEX events_with_channels ON redial.events (organization, id) WHERE channels IS NOT NULL;

-- The events that have been withdrawn, erased ones among them. Marking an event's own row would
-- write its data and all its index entries again.
CREATE TABLE redial.withdrawals (event_id uuid PRIMARY KEY);

-- A delivery that has ended, with its successful attempt if it had one. It stays as long as
-- its event, since it may be the proof of an acknowledgement, but loses the attempt with retention.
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
    response_body     bytea NOT NULL,
    PRIMARY KEY (lane, status, id)
);
CREATE INDEX ended_by_event ON redial.ended_deliveries (event_id, lane);
CREATE INDEX ended_repeats ON redial.ended_deliveries (id) WHERE trigger <> 'publish';
CREATE INDEX ended_by_type ON redial.ended_deliveries (lane, status, event_type, redial.moment(id)) WHERE event_type <> '';
CREATE INDEX successes_by_lane ON redial.ended_deliveries (lane, attempt_id) WHERE attempt_id IS NOT NULL;
CREATE INDEX successes_by_type ON redial.ended_deliveries (lane, event_type, redial.moment(attempt_id)) WHERE attempt_id IS NOT NULL AND event_type <> '';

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
    -- A later success has made up for it. This spares a replay the failures that retries
    -- have mended, however many they are.
    mended            boolean NOT NULL DEFAULT false,
    event_type        text COLLATE "C" NOT NULL,
    failure_reason    text NOT NULL,
    error             text NOT NULL,
    url               text NOT NULL,
    response_headers  json,
    response_body     bytea NOT NULL,
    PRIMARY KEY (lane, id)
);
CREATE INDEX failures_by_event ON redial.failed_attempts (event_id, lane);
CREATE INDEX failures_by_type ON redial.failed_attempts (lane, event_type, redial.moment(id)) WHERE event_type <> '';
CREATE INDEX failures_not_mended ON redial.failed_attempts (lane, id) WHERE NOT mended;

-- How far the sweep has come through an organization's events. Those published before this
-- time are either deleted or in kept_events.
CREATE TABLE redial.sweeps (
    organization  bigint PRIMARY KEY REFERENCES redial.organizations (position) ON DELETE CASCADE,
    swept_until   timestamptz NOT NULL,
    -- The time of its webhooks' oldest failed attempt, hourly total or replay, or an earlier one.
    -- Those are found webhook by webhook, so the sweep looks only once this has left retention.
    records_since timestamptz NOT NULL DEFAULT 'epoch'
);

-- The events that the sweep has had to leave. It looks at one again once owed_retention has
-- passed since kept_from, if the event is only kept for being owed, or else once retention has.
CREATE TABLE redial.kept_events (
    event_id     uuid PRIMARY KEY,
    organization bigint NOT NULL,
    kept_from    timestamptz NOT NULL,
    owed         boolean NOT NULL
);
CREATE INDEX kept_events_by_time ON redial.kept_events (organization, owed, kept_from);

-- All deliveries, and all attempts.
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

-- A delivery with what its attempt needs to know. It has its event's data only up to
-- queue.MaxClaimBytes. The package queuedb explains the odd conditions.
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
LATERAL (
    SELECT ev.occurred_at, ev.ordering_key, ev.trace_parent, ev.size, ev.data
    FROM redial.events ev WHERE ev.id BETWEEN q.event_id AND q.event_id ORDER BY ev.id LIMIT 1
) e;

-- When the last of an event's deliveries ended. That is infinity while one is pending.
CREATE FUNCTION redial.deliveries_ended_at(event_id uuid) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce(max(coalesce(d.finished_at, 'infinity')), '-infinity') FROM redial.deliveries d WHERE d.event_id = $1
$$;

-- Whether an event is within retention at a time, or is still kept for being owed.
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

-- When the delivery of a lane that has waited longest for a slot, or for its turn, fell due.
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

--
-- Totals, the audit log and nodes
--

-- The totals of the hours before the one on the lane.
CREATE TABLE redial.attempt_hours (
    webhook_id  text COLLATE "C" NOT NULL,
    start       timestamptz NOT NULL,
    delivered   integer NOT NULL,
    failed      integer NOT NULL,
    duration_ms bigint NOT NULL,
    PRIMARY KEY (webhook_id, start)
);

-- The totals of all organizations. Each node adds to them once a second, and never in a
-- transaction that publishes or settles.
CREATE TABLE redial.traffic (
    step           interval NOT NULL, -- The length of the period: a minute or an hour.
    start          timestamptz NOT NULL,
    failure_reason text NOT NULL,     -- Empty in the row of events and successful attempts.
    status_code    integer NOT NULL,
    events         bigint NOT NULL,
    attempts       bigint NOT NULL,
    duration_ms    bigint NOT NULL,
    PRIMARY KEY (step, start, failure_reason, status_code)
) WITH (fillfactor = 80);

-- What each organization used on each UTC day, apart from what is still in usage_notes.
CREATE TABLE redial.usage (
    organization_id text COLLATE "C" NOT NULL REFERENCES redial.organizations ON DELETE CASCADE,
    day             timestamptz NOT NULL,
    events          bigint NOT NULL,
    bytes           bigint NOT NULL,
    deliveries      bigint NOT NULL,
    attempts        bigint NOT NULL,
    PRIMARY KEY (organization_id, day)
) WITH (fillfactor = 90);
CREATE INDEX usage_by_day ON redial.usage (day, organization_id);

-- What one commit added to usage, with an element of each array for each organization. A commit
-- only inserts, so it waits for no other. The sweep adds the notes up, and reads them all.
CREATE TABLE redial.usage_notes (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    day              timestamptz NOT NULL,
    organization_ids text[] NOT NULL,
    events           integer[] NOT NULL,
    bytes            bigint[] NOT NULL,
    deliveries       integer[] NOT NULL,
    attempts         integer[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);

-- Who did what. An entry is written while its webhook's lane is locked, so a foreign key to
-- the organization would take the two locks in the wrong order.
CREATE TABLE redial.audit_entries (
    id              text COLLATE "C" PRIMARY KEY,
    actor           text NOT NULL,
    token_id        text NOT NULL,
    by_operator     boolean NOT NULL,
    action          text NOT NULL,
    organization_id text COLLATE "C" NOT NULL,
    webhook_id      text COLLATE "C" NOT NULL,
    fields          text[] NOT NULL,
    detail          text NOT NULL,
    count           bigint NOT NULL,
    actor_kind      text NOT NULL
);
CREATE INDEX audit_entries_by_organization ON redial.audit_entries (organization_id, id);
CREATE INDEX audit_entries_by_webhook ON redial.audit_entries (webhook_id, id);

-- Unlogged, so that a heartbeat never waits for the disk.
CREATE UNLOGGED TABLE redial.nodes (
    id      text PRIMARY KEY,
    seen_at timestamptz NOT NULL,
    key_ids text[] NOT NULL DEFAULT '{}' -- Of its encryption keys. It encrypts with the first.
);

-- Each transaction begins with this. See pg/restore.go.
CREATE FUNCTION redial.expect_tables(id text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF to_regclass('redial.migrations')::oid IS DISTINCT FROM id::oid THEN
        RAISE cannot_connect_now USING MESSAGE = 'the tables have been replaced, as by a restore';
    END IF;
    RETURN true;
END
$$;

-- One row, which /readyz rewrites to learn whether the database takes writes. The heartbeat
-- cannot tell: its table needs neither the log nor a replica.
CREATE TABLE redial.write_check (
    id         boolean PRIMARY KEY DEFAULT true CHECK (id),
    checked_at timestamptz NOT NULL
);

--
-- Alerts
--

-- The addresses that an organization has chosen for its notices.
CREATE TABLE redial.alert_addresses (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    organization_id text COLLATE "C" NOT NULL REFERENCES redial.organizations ON DELETE CASCADE,
    email           text NOT NULL,
    created_at      timestamptz NOT NULL,
    confirmed_at    timestamptz
);
CREATE UNIQUE INDEX alert_addresses_by_organization ON redial.alert_addresses (organization_id, lower(email));

-- A link that confirms an alert address. Its row outlives the address, so that removing an
-- address and adding it again does not evade the limits on mailing links.
CREATE TABLE redial.alert_links (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    organization_id text COLLATE "C" NOT NULL REFERENCES redial.organizations ON DELETE CASCADE,
    address_id      bigint REFERENCES redial.alert_addresses ON DELETE SET NULL,
    mailbox         bytea NOT NULL, -- A digest that the spellings of one address share.
    digest          bytea UNIQUE,   -- Of the link's code, which is made when the link is mailed.
    created_at      timestamptz NOT NULL
);
CREATE INDEX alert_links_by_organization ON redial.alert_links (organization_id, created_at);
CREATE INDEX alert_links_by_address ON redial.alert_links (address_id);

-- A page with which the portal or the console answered a form. It goes with its session.
CREATE TABLE redial.form_answers (
    id              uuid PRIMARY KEY,
    token_id        text COLLATE "C" NOT NULL REFERENCES redial.tokens ON DELETE CASCADE,
    organization_id text COLLATE "C" NOT NULL, -- Empty for the console's.
    once            boolean NOT NULL, -- It goes when it is first read.
    sealed          bytea NOT NULL -- Encrypted with the session's token, which no table holds.
);
CREATE INDEX form_answers_by_token ON redial.form_answers (token_id);
CREATE INDEX form_answers_by_organization ON redial.form_answers (organization_id, id);

--
-- Search
--

-- A URL as people search for it: in lower case, from its host on, and short enough for an index.
CREATE FUNCTION redial.url_address(url text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT left(regexp_replace(lower($1), '^[a-z]+://([^/?#]*@)?', ''), 255) $$;

-- A URL's host written backwards, so that the hosts of one domain sort together.
CREATE FUNCTION redial.url_host_reversed(url text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT reverse(substring(redial.url_address($1) FROM '^[^/:?#]*')) $$;

CREATE INDEX webhooks_by_address ON redial.webhooks ((redial.url_address(url) COLLATE "C"));
CREATE INDEX webhooks_by_domain ON redial.webhooks ((redial.url_host_reversed(url) COLLATE "C"));
CREATE INDEX organizations_by_lower_id ON redial.organizations (lower(id));
CREATE INDEX organizations_by_name ON redial.organizations ((lower(name) COLLATE "C"));

-- The words of a name, and a query for the names that have a word for each word of a text to begin.
CREATE FUNCTION redial.words(text text) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT array_remove(regexp_split_to_array(lower(left($1, 255)), '[[:space:][:punct:]]+'), '') $$;
CREATE FUNCTION redial.word_starts(text text) RETURNS tsquery
LANGUAGE sql IMMUTABLE AS $$ SELECT string_agg(quote_literal(word) || ':*', ' & ')::tsquery FROM unnest(redial.words($1)) word $$;
CREATE INDEX organizations_by_word ON redial.organizations USING gin (array_to_tsvector(redial.words(name))) WITH (fastupdate = off);
