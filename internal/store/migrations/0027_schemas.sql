-- +goose Up

ALTER TABLE redial.event_types
    ADD COLUMN schema     bytea,
    ADD COLUMN deprecated boolean NOT NULL DEFAULT false,
    ADD COLUMN hidden     boolean NOT NULL DEFAULT false;
ALTER TABLE redial.event_types ADD COLUMN schema_digest bytea GENERATED ALWAYS AS (sha256(schema)) STORED;
-- The types that exist are dated at the upgrade.
ALTER TABLE redial.event_types
    ADD COLUMN created_at timestamptz NOT NULL DEFAULT now(),
    ADD COLUMN updated_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE redial.event_types ALTER created_at DROP DEFAULT, ALTER updated_at DROP DEFAULT;

-- Publishing depends on which types there are, and on their schemas.
CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR DELETE ON redial.event_types
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.revise();
CREATE CONSTRAINT TRIGGER revise_schema AFTER UPDATE ON redial.event_types
INITIALLY DEFERRED FOR EACH ROW WHEN (old.schema IS DISTINCT FROM new.schema) EXECUTE FUNCTION redial.revise();

CREATE TABLE redial.event_problems (
    type    text COLLATE "C" PRIMARY KEY,
    count   bigint NOT NULL,
    last_at timestamptz NOT NULL,
    problem text NOT NULL,
    organization_id text COLLATE "C" NOT NULL
);

CREATE TABLE redial.last_erasures (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.organizations ON DELETE CASCADE,
    erased_at       timestamptz NOT NULL
);

CREATE TABLE redial.invalid_counts (
    type  text COLLATE "C" PRIMARY KEY,
    hour  timestamptz NOT NULL,
    count bigint NOT NULL
);

-- An application may keep a transaction open after redial.publish has read this table. A long
-- wait for the lock would block every other publisher meanwhile.
-- +goose StatementBegin
DO $$ BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            ALTER TABLE redial.events ADD COLUMN invalid boolean NOT NULL DEFAULT false;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
