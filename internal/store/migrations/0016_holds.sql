-- +goose Up

-- The operator's stops to sending. A row outlasts its release, whose time says which
-- deliveries are late because of the hold.
CREATE TABLE redial.holds (
    organization_id text COLLATE "C" PRIMARY KEY REFERENCES redial.revisions ON DELETE CASCADE, -- Empty for all.
    reason          text NOT NULL,
    created_at      timestamptz NOT NULL,
    released_at     timestamptz
);
CREATE INDEX holds_unreleased ON redial.holds (organization_id) WHERE released_at IS NULL;
CREATE VIEW redial.holds_in_place AS SELECT organization_id, reason, created_at FROM redial.holds WHERE released_at IS NULL;

-- Nodes cache holds with a webhook's settings, under the revision.
-- +goose StatementBegin
CREATE FUNCTION redial.revise_held() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE redial.revisions SET revision = DEFAULT WHERE organization_id = new.organization_id;
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR UPDATE ON redial.holds
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION redial.revise_held();
