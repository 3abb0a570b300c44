-- Receivers that start together would otherwise race to create the table.
SELECT pg_advisory_xact_lock(hashtext('webhook_inbox'));

CREATE TABLE IF NOT EXISTS webhook_inbox (
    id           text PRIMARY KEY,
    type         text NOT NULL, -- Empty if the body is data alone.
    body         bytea NOT NULL,
    test         boolean NOT NULL,
    received_at  timestamptz NOT NULL DEFAULT now(),
    tries        integer NOT NULL DEFAULT 0,
    due_at       timestamptz NOT NULL DEFAULT now(),
    last_error   text,
    processed_at timestamptz
);

CREATE INDEX IF NOT EXISTS webhook_inbox_due ON webhook_inbox (due_at) WHERE processed_at IS NULL;
