-- +goose Up

-- Older nodes cannot work under this migration. It removes what only let them run beside
-- newer ones, and mends what they left in the data.

ALTER TABLE redial.nodes DROP COLUMN revision;
ALTER TABLE redial.lanes DROP CONSTRAINT pull_has_no_window;
ALTER TABLE redial.webhooks DROP CONSTRAINT only_http_has_url;

-- Every earlier release reads key_id as it starts. So it now fails there, before it can
-- send or change anything.
ALTER TABLE redial.webhooks RENAME COLUMN key_id TO encryption_key_id;

-- The webhooks whose credentials are still in the form of schema 18, each with its second
-- box, if it has one. Converting them needs the encryption key, so a node does it as it starts.
CREATE TABLE redial.unconverted_credentials (
    webhook_id        text COLLATE "C" PRIMARY KEY REFERENCES redial.webhooks ON DELETE CASCADE,
    encryption_key_id text NOT NULL, -- Empty if there is no second box.
    credentials       bytea NOT NULL
);
INSERT INTO redial.unconverted_credentials
SELECT id, extra_key_id, extra_credentials FROM redial.webhooks WHERE extra_key_id <> '' OR request_id <> '';
ALTER TABLE redial.webhooks DROP COLUMN extra_key_id, DROP COLUMN extra_credentials;

-- A node of schema 2 erased an organization without its audit entries. The entry of the
-- deletion stays, and no longer names the organization.
UPDATE redial.audit_entries a SET organization_id = ''
WHERE a.action = 'DeleteOrganization' AND a.organization_id <> ''
  AND NOT EXISTS (SELECT FROM redial.organizations o WHERE o.id = a.organization_id);
DELETE FROM redial.audit_entries a
WHERE a.organization_id <> '' AND NOT EXISTS (SELECT FROM redial.organizations o WHERE o.id = a.organization_id);

-- Such a node also logged no pause, so the latest entry of a pause may be that of an earlier
-- one. The present pause then gets an entry, lest it be put down to the wrong person.
INSERT INTO redial.audit_entries (id, actor, token_id, by_operator, action, organization_id, webhook_id, fields, detail, count)
SELECT pause.id_start || upper(left(md5(l.webhook_id), 14)), '', '', false, 'UpdateWebhook', l.organization_id, l.webhook_id, '{status}', 'paused', 0
FROM redial.lanes l,
LATERAL (SELECT (extract(epoch FROM l.paused_at) * 1000000)::bigint AS micros) paused,
LATERAL (
    -- An id begins with 48 bits of milliseconds and 10 of microseconds, in Crockford's base 32.
    SELECT 'aud_' || string_agg(substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
               1 + (((paused.micros / 1000 * 1024 + paused.micros % 1000) >> (5 * place)) & 31)::integer, 1), '' ORDER BY place DESC) AS id_start
    FROM generate_series(0, 11) place
) pause
WHERE l.pause_reason = 'manual'
  AND (SELECT max(a.id) FROM redial.audit_entries a WHERE a.webhook_id = l.webhook_id AND a.detail = 'paused') < pause.id_start COLLATE "C";
