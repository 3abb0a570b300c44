-- Redial makes its schema before any migration runs. This tells sqlc of it.
CREATE SCHEMA redial;

-- What sqlc must know of River's table to check the queries that use it. It is never
-- run: River makes the real table. The tests of rescue and repair pin the two together.
CREATE TABLE redial.river_job (
    id           bigint PRIMARY KEY,
    kind         text NOT NULL,
    args         jsonb NOT NULL,
    max_attempts smallint NOT NULL,
    finalized_at timestamptz,
    state        text NOT NULL,
    queue        text NOT NULL,
    priority     smallint NOT NULL,
    attempt      smallint NOT NULL,
    attempted_at timestamptz,
    attempted_by text[],
    scheduled_at timestamptz NOT NULL
);
