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
		change func(*policy.Standing)
		want   webhook.EndReason
	}{
		"nothing":                            {func(*policy.Standing) {}, ""},
		"a withdrawal":                       {func(t *policy.Standing) { t.Withdrawn = true }, webhook.EndWithdrawn},
		"a cancelled replay":                 {func(t *policy.Standing) { t.ReplayCancelled = true }, webhook.EndReplayCancelled},
		"an acknowledgement":                 {func(t *policy.Standing) { t.Acknowledged = true }, webhook.EndSuperseded},
		"an acknowledgement, for a resend":   {func(t *policy.Standing) { t.Acknowledged, t.Trigger = true, webhook.TriggerResend }, ""},
		"age, for a first attempt":           {func(t *policy.Standing) { t.OccurredAt, t.AttemptCount = epoch, 0 }, ""},
		"a retry held up to the age limit":   {func(t *policy.Standing) { t.OccurredAt, t.DueAt = dayOld, dayOld }, ""},
		"a retry held past the age limit":    {func(t *policy.Standing) { t.OccurredAt, t.DueAt = older, dayOld }, webhook.EndExpired},
		"a prompt retry due at the limit":    {func(t *policy.Standing) { t.OccurredAt, t.DueAt = older, older.Add(day) }, ""},
		"a retry due after a lowered limit":  {func(t *policy.Standing) { t.OccurredAt = epoch }, webhook.EndExpired},
		"a retry under the operator's hold":  {func(t *policy.Standing) { t.OccurredAt, t.DueAt, t.Held = older, dayOld, true }, ""},
		"a retry after that hold":            {func(t *policy.Standing) { t.OccurredAt, t.DueAt, t.ReleasedAt = older, dayOld, now }, ""},
		"a hold, and a pause past the limit": {func(t *policy.Standing) { t.OccurredAt, t.DueAt, t.ReleasedAt, t.ResumedAt = older, dayOld, now, now }, webhook.EndExpired},
		"a long pause, for a first attempt":  {func(t *policy.Standing) { t.AttemptCount, t.DueAt, t.ResumedAt = 0, longAgo, now }, ""},
	} {
		standing := policy.Standing{Trigger: webhook.TriggerPublish, AttemptCount: 1, OccurredAt: now, DueAt: now}
		tc.change(&standing)
		if got, ended := policy.ShouldSkip(policy.Strict(), standing, now); got.Reason != tc.want || ended != (tc.want != "") {
			t.Errorf("%s: got %v (ended: %t), want %q", name, got, ended, tc.want)
		}
	}
}
