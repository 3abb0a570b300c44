-- +goose Up

ALTER TABLE redial.webhooks
    ADD COLUMN kind text NOT NULL DEFAULT 'http',
    -- Nodes of revision 0 take every webhook for HTTP. With no URL they have nowhere to
    -- send another kind's events, and this keeps an edit through them from giving it one.
    ADD CONSTRAINT only_http_has_url CHECK (kind = 'http' OR url = '') NOT VALID;
