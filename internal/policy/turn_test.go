package policy_test

import (
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestWhatEndsADeliveryWhileItWaits(t *testing.T) {
	now := epoch.Add(10 * day)
	dayOld, older, longAgo := now.Add(-day), now.Add(-day-time.Millisecond), now.Add(-4*day)
	for name, tc := range map[string]struct {
		change func(*policy.Turn)
		want   webhook.EndReason
	}{
		"nothing":                           {func(*policy.Turn) {}, ""},
		"a withdrawal":                      {func(t *policy.Turn) { t.Withdrawn = true }, webhook.EndWithdrawn},
		"a cancelled replay":                {func(t *policy.Turn) { t.ReplayCancelled = true }, webhook.EndReplayCancelled},
		"an acknowledgement":                {func(t *policy.Turn) { t.Acknowledged = true }, webhook.EndSuperseded},
		"an acknowledgement, for a resend":  {func(t *policy.Turn) { t.Acknowledged, t.Trigger = true, webhook.TriggerResend }, ""},
		"age, for a first attempt":          {func(t *policy.Turn) { t.OccurredAt, t.AttemptCount = epoch, 0 }, ""},
		"a retry held up to the age limit":  {func(t *policy.Turn) { t.OccurredAt, t.DueAt = dayOld, dayOld }, ""},
		"a retry held past the age limit":   {func(t *policy.Turn) { t.OccurredAt, t.DueAt = older, dayOld }, webhook.EndExpired},
		"a prompt retry due at the limit":   {func(t *policy.Turn) { t.OccurredAt, t.DueAt = older, older.Add(day) }, ""},
		"a retry due after a lowered limit": {func(t *policy.Turn) { t.OccurredAt = epoch }, webhook.EndExpired},
		"a pause that outlasted retention":  {func(t *policy.Turn) { t.QueuedAt, t.ResumedAt = longAgo, now }, webhook.EndExpired},
		"a pause that ended before its due": {func(t *policy.Turn) { t.QueuedAt, t.ResumedAt = longAgo, now.Add(-time.Second) }, ""},
	} {
		turn := policy.Turn{Trigger: webhook.TriggerPublish, AttemptCount: 1, OccurredAt: now, QueuedAt: now, DueAt: now, Retention: 3 * day}
		tc.change(&turn)
		if got, ended := policy.Overtaken(policy.Strict(), turn, now); got.Reason != tc.want || ended != (tc.want != "") {
			t.Errorf("%s: got %v (ended: %t), want %q", name, got, ended, tc.want)
		}
	}
}
