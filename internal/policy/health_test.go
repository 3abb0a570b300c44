package policy_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A transition is one step of the health machine.
type transition struct {
	before, after webhook.Health
	signal        policy.Signal
	notices       []webhook.Notice
	now           time.Time
}

func (tr transition) raised(kind webhook.NoticeKind) bool {
	return slices.ContainsFunc(tr.notices, func(n webhook.Notice) bool { return n.Kind == kind })
}

// attempt returns the signal's attempt, if it has one that began in the current epoch.
func (tr transition) attempt() (policy.Attempted, bool) {
	a, ok := tr.signal.(policy.Attempted)
	return a, ok && a.Epoch == tr.before.Epoch
}

// history feeds random signals to a new webhook.
func history(t *rapid.T, p webhook.Policy, longestPause time.Duration) (transitions []transition) {
	h, now := webhook.Health{Status: webhook.Active, CreatedAt: epoch}, epoch
	for range 60 {
		now = now.Add(durations(0, longestPause).Draw(t, "pause"))
		attempt := func(status int32, trigger webhook.Trigger, final bool, epoch int32) policy.Signal {
			a := answered(status, "")
			a.AttemptedAt, a.Trigger = now, trigger
			return policy.Attempted{Policy: p, Attempt: a, Epoch: epoch, Final: final}
		}
		signal := rapid.SampledFrom([]policy.Signal{
			attempt(500, webhook.TriggerPublish, true, h.Epoch), attempt(500, webhook.TriggerPublish, false, h.Epoch),
			attempt(200, webhook.TriggerPublish, true, h.Epoch), policy.Tick{Policy: p},
			policy.StatusWritten{Status: webhook.Active}, policy.StatusWritten{Status: webhook.Paused}, policy.URLChanged{},
			attempt(200, webhook.TriggerTest, false, h.Epoch), attempt(500, webhook.TriggerTest, false, h.Epoch),
			attempt(500, webhook.TriggerReplay, true, h.Epoch), attempt(500, webhook.TriggerResend, true, h.Epoch),
			attempt(200, webhook.TriggerPublish, true, h.Epoch-1), attempt(500, webhook.TriggerPublish, true, h.Epoch-1),
		}).Draw(t, "signal")

		tr := transition{before: h, signal: signal, now: now}
		tr.after, tr.notices = policy.Step(h, signal, now)
		h, transitions = tr.after, append(transitions, tr)
	}
	return transitions
}

func TestStatusFollowsTheTableOfSignals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, tr := range history(t, webhook.Policy{}, day) {
			a, counts := tr.attempt()
			want := tr.before.Status
			switch {
			case tr.signal == policy.StatusWritten{Status: webhook.Paused}:
				want = webhook.Paused
			case want == webhook.Paused:
				if (tr.signal == policy.StatusWritten{Status: webhook.Active}) {
					want = webhook.Active
				}
			case counts && a.Attempt.Succeeded(), tr.signal == policy.URLChanged{}:
				want = webhook.Active
			case counts && a.Attempt.Trigger == webhook.TriggerPublish:
				want = webhook.Degraded
			case !reflect.DeepEqual(tr.after, tr.before):
				t.Fatalf("%+v changed %+v to %+v", tr.signal, tr.before, tr.after)
			}
			if tr.after.Status != want || want == webhook.Active && tr.after.Streak != (webhook.Streak{}) || len(tr.notices) > 0 {
				t.Fatalf("got %+v, want it %s with no notice, and no streak if active", tr, want)
			}
		}
	})
}

func TestAWebhookIsPausedJustWhenARuleIsMet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		failingFor, sinceSuccess := durations(1, 2*day).Draw(t, "failing for"), durations(1, 2*day).Draw(t, "since success")
		p := webhook.Policy{PauseRules: []webhook.PauseRule{{FailingFor: failingFor}, {FailedDeliveries: 4}, {FailedDeliveries: 2, SinceSuccess: sinceSuccess}}}
		var failures []time.Time
		ended, lastSuccess := 0, epoch

		for _, tr := range history(t, p, day) {
			a, counts := tr.attempt()
			_, ticked := tr.signal.(policy.Tick)
			failed := counts && !a.Attempt.Succeeded() && a.Attempt.Trigger == webhook.TriggerPublish
			if counts && a.Attempt.Succeeded() {
				lastSuccess = tr.now
			}
			if failed {
				failures = append(failures, tr.now)
				if a.Final {
					ended++
				}
			}
			met := tr.before.Status != webhook.Paused && (failed || ticked) && len(failures) > 0 &&
				(failures[len(failures)-1].Sub(failures[0]) >= failingFor || ended >= 4 || ended >= 2 && tr.now.Sub(lastSuccess) >= sinceSuccess)

			paused := tr.before.Status != webhook.Paused && tr.after.PauseReason == webhook.PausedFailing
			if paused != met || tr.raised(webhook.NoticePaused) != met {
				t.Fatalf("got %+v, want it paused with a notice: %t", tr, met)
			}
			if tr.after.Status == webhook.Active {
				failures, ended = nil, 0
			}
		}
	})
}

func TestAPeriodOfDegradationIsAnnouncedOnceAndAtMostFiveAnHour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sent []time.Time
		announced := false

		for _, tr := range history(t, webhook.Policy{NotifyDegraded: true}, 10*time.Minute) {
			_, ticked := tr.signal.(policy.Tick)
			a, counts := tr.attempt()
			reviewed := ticked || counts && a.Attempt.Trigger == webhook.TriggerPublish
			hasRoom := len(sent) < 5 || tr.now.Sub(sent[len(sent)-5]) >= time.Hour
			degraded := tr.after.Status == webhook.Degraded && reviewed && !announced && hasRoom
			recovered := tr.after.Status == webhook.Active && announced

			if tr.raised(webhook.NoticeDegraded) != degraded || tr.raised(webhook.NoticeRecovered) != recovered {
				t.Fatalf("got %+v, want notice of degradation: %t, of recovery: %t", tr, degraded, recovered)
			}
			if degraded {
				sent = append(sent, tr.now)
			}
			announced = degraded || announced && !recovered
		}
	})
}

func TestAStreakDoesNotDependOnTheOrderInWhichAttemptsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		starts := rapid.SliceOfN(durations(0, time.Minute), 1, 10).Draw(t, "starts")
		h := webhook.Health{Status: webhook.Active}
		for _, start := range starts {
			a := answered(500, "")
			a.AttemptedAt = epoch.Add(start)
			h, _ = policy.Step(h, policy.Attempted{Attempt: a}, epoch.Add(time.Minute))
		}
		if h.Streak.Since.Sub(epoch) != slices.Min(starts) || h.Streak.Latest.Sub(epoch) != slices.Max(starts) {
			t.Fatalf("got %+v, want it to run from the first start to the last", h.Streak)
		}
	})
}
