-- +goose Up

ALTER TABLE redial.webhooks
    -- The settings that have no column of their own, as a redial.v1.Webhook in Protobuf.
    ADD COLUMN settings          bytea NOT NULL DEFAULT '',
    -- The secrets that nodes of revision 0 do not know. Whenever those nodes edit a webhook
    -- they write credentials and key_id afresh, so these secrets have columns of their own.
    ADD COLUMN extra_key_id      text NOT NULL DEFAULT '',
    ADD COLUMN extra_credentials bytea NOT NULL DEFAULT '';

ALTER TABLE redial.organizations ADD COLUMN metadata jsonb NOT NULL DEFAULT '{}';

-- A node's revision says which settings it can act on. Nodes that predate this column have 0.
ALTER TABLE redial.nodes ADD COLUMN revision integer NOT NULL DEFAULT 0;
