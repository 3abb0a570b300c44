-- +goose Up

-- Who did what. An entry is written while its webhook's lane is locked, so a foreign key to
-- the organization would take the two locks in the wrong order.
CREATE TABLE redial.audit_entries (
    id              text COLLATE "C" PRIMARY KEY,
    actor           text NOT NULL,
    token_id        text NOT NULL,
    by_operator     boolean NOT NULL,
    action          text NOT NULL,
    organization_id text COLLATE "C" NOT NULL,
    webhook_id      text COLLATE "C" NOT NULL,
    fields          text[] NOT NULL,
    detail          text NOT NULL,
    count           bigint NOT NULL
);
CREATE INDEX audit_entries_by_organization ON redial.audit_entries (organization_id, id);
CREATE INDEX audit_entries_by_webhook ON redial.audit_entries (webhook_id, id);
