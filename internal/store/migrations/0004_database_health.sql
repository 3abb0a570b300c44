-- +goose Up

-- One row, which /readyz rewrites to learn whether the database takes writes. The
-- heartbeat cannot tell: its table is unlogged, so it needs neither the log nor a replica.
CREATE TABLE redial.write_check (
    id         boolean PRIMARY KEY DEFAULT true CHECK (id),
    checked_at timestamptz NOT NULL
);

-- An application may hold a transaction open after redial.publish. A long wait for the
-- lock would block every other publisher meanwhile, so this waits briefly and tries again.
-- +goose StatementBegin
DO $$ BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            LOCK TABLE redial.outbox;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd

-- When redial.publish was called. Rows that are already there get the time of this
-- migration, by a default that needs no rewrite of the table.
ALTER TABLE redial.outbox ADD COLUMN queued_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE redial.outbox ALTER COLUMN queued_at SET DEFAULT clock_timestamp();
