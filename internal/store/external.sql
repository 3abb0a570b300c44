-- Redial makes its schema before any migration runs. This tells sqlc of it.
CREATE SCHEMA redial;

-- What sqlc must know of River's table to check queries/nodes.sql. It is never
-- run: River makes the real table. The tests of internal/node pin the two together.
CREATE TABLE redial.river_job (
    id           bigint PRIMARY KEY,
    state        text NOT NULL,
    queue        text NOT NULL,
    priority     smallint NOT NULL,
    attempt      smallint NOT NULL,
    attempted_at timestamptz,
    attempted_by text[],
    scheduled_at timestamptz NOT NULL
);
