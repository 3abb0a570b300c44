-- +goose Up

-- Working nodes lock these tables in several orders. A migration that held one while
-- it waited for the next could deadlock with them, so it takes all or none.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            LOCK TABLE redial.events, redial.attempts, redial.webhooks, redial.revisions;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
END
$$;
-- +goose StatementEnd

-- An organization's routing version counts the changes to its set of webhooks and to their
-- subscriptions. An event notes the version that it was routed by, so a
-- publish writes nothing for a webhook that does not subscribe.
ALTER TABLE redial.revisions ADD COLUMN routing_version bigint NOT NULL DEFAULT 1;

ALTER TABLE redial.events
    ADD COLUMN routing_version bigint, -- 0 if there were no webhooks; NULL if an older node published the event.
    ADD COLUMN filter_verdicts bytea;  -- See webhook.Verdicts. NULL if the event passed every filter.

-- A row holds a webhook's subscriptions from one routing version until, but not including,
-- another. The times serve the events of older nodes, which note no version.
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

-- What a webhook subscribed to before its latest edit is not known, so it may have been anything.
INSERT INTO redial.subscription_history (organization_id, webhook_id, events, since_version, until_version, since, until)
SELECT organization_id, id, events, 1, NULL, updated_at, NULL FROM redial.webhooks
UNION ALL
SELECT organization_id, id, '{*}', 0, 0, created_at, updated_at FROM redial.webhooks WHERE created_at < updated_at;

-- +goose StatementBegin
CREATE FUNCTION redial.log_subscriptions() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed_at timestamptz := coalesce(new.updated_at, clock_timestamp());
    version    bigint;
BEGIN
    IF old.events = new.events THEN
        RETURN NULL;
    END IF;
    -- The row stays locked until the commit, so versions become visible in order.
    UPDATE redial.revisions SET routing_version = routing_version + 1
    WHERE organization_id = coalesce(new.organization_id, old.organization_id)
    RETURNING routing_version INTO version;

    UPDATE redial.subscription_history SET until_version = version, until = changed_at
    WHERE organization_id = old.organization_id AND webhook_id = old.id AND until_version IS NULL;
    IF tg_op <> 'DELETE' THEN
        INSERT INTO redial.subscription_history (organization_id, webhook_id, events, since_version, since)
        VALUES (new.organization_id, new.id, new.events, version, changed_at);
    END IF;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

-- Triggers fire in the order of their names, so revise has made the revision's row by now.
CREATE CONSTRAINT TRIGGER revise_subscriptions AFTER INSERT OR UPDATE OR DELETE ON redial.webhooks
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.log_subscriptions();

ALTER TABLE redial.attempts
    ADD COLUMN response_body_truncated    boolean, -- NULL if an older node made the attempt.
    ADD COLUMN response_headers_truncated boolean NOT NULL DEFAULT false;
