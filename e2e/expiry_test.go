package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// expectWarnings counts the warnings of expiry so far, to the operator and to the owners.
// It returns the mails.
func (s *scene) expectWarnings(when string, want int) []testenv.Message {
	s.t.Helper()
	mails := list.Filter(s.SettleMail(), func(m testenv.Message) bool { return strings.Contains(m.Subject, "expir") })
	expect(s.t, "mails "+when, len(mails), want)
	// The operator's events have a retention too, so earlier ones may be gone.
	raised := list.Filter(s.operatorEventTypes(), func(eventType string) bool { return eventType == "redial.webhook.expiring" })
	expect(s.t, "the operator has been told "+when, len(raised) > 0, want > 0)
	return mails
}

func (s *scene) expectExpired(when string, want int) {
	s.t.Helper()
	expect(s.t, "expired_count "+when, int(s.Webhook(s.hook).GetExpiredCount()), want)
}

func TestOwnersAreWarnedOnceInATenthOfOwedRetention(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	s.publish()
	s.advance(oneDay)
	s.publish()
	s.advance(4 * oneDay)
	s.publish()

	s.sweepAfter(22*oneDay - instant)
	s.expectWarnings("with over a tenth left", 0)
	s.sweepAfter(instant)
	for _, mail := range s.expectWarnings("with a tenth left", 1) {
		expectMention(t, mail.Text, s.hook, "2031")
	}

	for _, wait := range []time.Duration{0, oneDay, 2*oneDay - instant} {
		s.sweepAfter(wait)
		s.expectWarnings("within the same tenth", 1)
	}
	expectSet(t, "the operator's events", s.operatorEventTypes(), "redial.webhook.expiring")
	s.sweepAfter(time.Hour)
	s.expectWarnings("in the next tenth", 2)
}

func TestAPauseByARuleIsWarnedOfAndADeliberateOneIsNot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pause    func(*scene)
		warnings int
	}{
		"by a rule":              {func(s *scene) { s.usePolicy(touchyPolicy); s.publish() }, 1},
		"by hand":                {func(s *scene) { s.publish(); s.pause() }, 0},
		"by a rule, then a hand": {func(s *scene) { s.usePolicy(touchyPolicy); s.publish(); s.pause() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "once", http.StatusBadGateway)
			c.pause(s)
			s.expectStatus("paused")
			s.publish()

			s.sweepAfter(28 * oneDay)
			s.expectWarnings("with two days left", c.warnings)

			s.sweepAfter(2*oneDay + instant)
			s.expectExpired("afterwards", 2)
		})
	}
}

func TestEventsThatNobodyPullsAreWarnedOfAndCounted(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	events := s.publishMany(2)

	s.sweepAfter(27*oneDay - instant)
	s.expectWarnings("with over a tenth left", 0)
	s.sweepAfter(instant)
	s.expectWarnings("with a tenth left", 1)

	s.sweepAfter(3*oneDay + instant)
	s.expectDeliveries("publish failed expired after 0", "publish failed expired after 0")
	s.sweepAfter(3 * oneDay)
	expect(t, "events owed at the last instant", s.owed().GetCount(), 2)
	s.expectExpired("at the last instant", 0)

	s.sweepAfter(instant)
	s.expectReadable(events[0], false)
	s.expectExpired("afterwards", 2)
	awaitSamples(t, s.Node.MetricsURL, "redial_events_expired_total 2")
}

func TestEventsThatLeaveUnacknowledgedAreCountedOnceForEachWebhook(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	env.Clock.Set(opening)
	env.CreateOrganization("acme", func(req *redialv1.CreateOrganizationRequest) { req.OwedRetention = durationpb.New(10 * oneDay) })
	failing := (&scene{Env: env, t: t}).another("acme", "once", http.StatusOK, http.StatusBadGateway)
	paused, healthy := failing.another("acme", "once"), failing.another("acme", "once")
	paused.pause()
	failing.publish()
	withdrawn := failing.publishMany(3)[:1]
	testenv.Call(t, env.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: withdrawn})

	failing.sweepAfter(10 * oneDay)
	failing.expectExpired("at the last instant", 0)
	expect(t, "last_expired_at is set", env.Webhook(failing.hook).GetLastExpiredAt() != nil, false)

	for range 2 {
		failing.sweepAfter(instant)
		failing.expectExpired("of the failing webhook", 2)
		paused.expectExpired("of the paused webhook", 3)
		healthy.expectExpired("of the healthy webhook", 0)
		expect(t, "last_expired_at", env.Webhook(failing.hook).GetLastExpiredAt().AsTime(), opening.Add(10*oneDay+instant))
		awaitSamples(t, env.Node.MetricsURL, "redial_events_expired_total 5")
	}
	failing.expectNothingKept()
}
