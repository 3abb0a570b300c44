-- +goose NO TRANSACTION
-- +goose Up

-- A URL as people search for it: in lower case, from its host on, and short enough for an index.
CREATE OR REPLACE FUNCTION redial.url_address(url text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT left(regexp_replace(lower($1), '^[a-z]+://([^/?#]*@)?', ''), 255) $$;

-- A URL's host written backwards, so that the hosts of one domain sort together.
CREATE OR REPLACE FUNCTION redial.url_host_reversed(url text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT reverse(substring(redial.url_address($1) FROM '^[^/:?#]*')) $$;

-- A build that was broken off leaves an invalid index, so each is dropped first.

DROP INDEX CONCURRENTLY IF EXISTS redial.webhooks_by_address;
CREATE INDEX CONCURRENTLY webhooks_by_address ON redial.webhooks ((redial.url_address(url) COLLATE "C"));

DROP INDEX CONCURRENTLY IF EXISTS redial.webhooks_by_domain;
CREATE INDEX CONCURRENTLY webhooks_by_domain ON redial.webhooks ((redial.url_host_reversed(url) COLLATE "C"));

DROP INDEX CONCURRENTLY IF EXISTS redial.organizations_by_lower_id;
CREATE INDEX CONCURRENTLY organizations_by_lower_id ON redial.organizations (lower(id));

DROP INDEX CONCURRENTLY IF EXISTS redial.organizations_by_name;
CREATE INDEX CONCURRENTLY organizations_by_name ON redial.organizations ((lower(name) COLLATE "C"));
