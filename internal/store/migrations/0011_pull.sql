-- +goose Up

-- Working nodes lock these tables in several orders. A migration that held one while
-- it waited for the next could deadlock with them, so it takes all or none.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            LOCK TABLE redial.lanes, redial.webhooks, redial.tokens;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
END
$$;
-- +goose StatementEnd

-- The lane of a pull webhook admits deliveries only when a consumer asks for them.
ALTER TABLE redial.lanes
    ADD COLUMN pull boolean NOT NULL DEFAULT false,
    -- Nodes of revision 0 would try to send whatever its window has room for. So it has no
    -- window, and an edit through such a node, which would give it one, fails.
    ADD CONSTRAINT pull_has_no_window CHECK (NOT pull OR window_size = 0) NOT VALID;

-- A key with the scope pull is for one webhook, and is deleted with it.
ALTER TABLE redial.tokens ADD COLUMN webhook_id text COLLATE "C" REFERENCES redial.webhooks ON DELETE CASCADE;
CREATE INDEX tokens_by_webhook ON redial.tokens (webhook_id) WHERE webhook_id IS NOT NULL;

-- The pull webhooks that are deleted once nobody has pulled for a while.
CREATE TABLE redial.temporary_webhooks (
    webhook_id   text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    idle_timeout interval NOT NULL,
    pulled_at    timestamptz NOT NULL
);
