-- +goose Up

-- The recovery of many webhooks that a replay is part of, if any. Such a replay keeps
-- its next_since only until the webhook's next one is queued.
ALTER TABLE redial.replays ADD COLUMN mass_recovery_id text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX replays_by_mass_recovery ON redial.replays (mass_recovery_id) WHERE mass_recovery_id <> '';
