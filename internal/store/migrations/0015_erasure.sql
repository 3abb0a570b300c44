-- +goose Up

-- Working nodes lock these tables in several orders. A migration that held one while
-- it waited for the next could deadlock with them, so it takes all or none.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            LOCK TABLE redial.events, redial.deliveries;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
END
$$;
-- +goose StatementEnd

-- An erased event is also withdrawn, which is what keeps a node of any version from sending it.
ALTER TABLE redial.events ADD COLUMN erased boolean NOT NULL DEFAULT false;
ALTER TABLE redial.deliveries ADD COLUMN erased boolean NOT NULL DEFAULT false;

-- Removes a delivery's answers and, once it has ended, its ordering key.
-- +goose StatementBegin
CREATE FUNCTION redial.erase_delivery() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE redial.attempts a
    SET response_headers = '{}', response_body = '', error = '', response_body_truncated = false, response_headers_truncated = false
    WHERE (a.event_id, a.webhook_id) BETWEEN (new.event_id, new.webhook_id) AND (new.event_id, new.webhook_id) AND a.delivery_id = new.id;
    IF new.stage = 'finished' AND new.ordering_key <> '' THEN
        UPDATE redial.deliveries d SET ordering_key = '' WHERE d.id BETWEEN new.id AND new.id;
    END IF;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

-- This fires when a delivery is marked, and again when an attempt that was then in flight is
-- recorded, by a node of any version. It is deferred to the commit, by when that attempt has
-- been inserted and the next delivery with the ordering key has been found.
CREATE CONSTRAINT TRIGGER erase_delivery AFTER UPDATE OF erased, stage ON redial.deliveries
INITIALLY DEFERRED FOR EACH ROW WHEN (new.erased) EXECUTE FUNCTION redial.erase_delivery();
