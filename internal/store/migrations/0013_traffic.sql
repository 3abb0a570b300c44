-- +goose Up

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
