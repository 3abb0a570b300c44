-- +goose Up

-- A portal link whose bearer is one of the operator's own people.
ALTER TABLE redial.tokens ADD COLUMN by_operator boolean NOT NULL DEFAULT false;
