package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestDeliveryIsRetriedUntilTheReceiverAccepts(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.Clock.Advance(0)
	receiver := testenv.NewTLSReceiver(t, http.StatusServiceUnavailable, http.StatusOK)
	env.CreateOrganization("acme")
	hook, secret := env.CreateWebhook("acme", receiver.URL)

	env.Publish("acme", "order.paid", `{"order":42}`)
	if mails := env.SettleMail(); len(mails) != 1 || mails[0].Text == "" || mails[0].HTML == "" {
		t.Errorf("got mails %v, want one with text and HTML", mails)
	}
	env.Clock.Advance(6 * time.Second)
	env.Settle()

	if d := env.Deliveries(hook)[0]; d.GetStatus() != "delivered" || d.GetAttemptCount() != 2 {
		t.Errorf("got delivery %v, want it delivered at the second attempt", d)
	}
	for _, request := range receiver.WaitFor(2) {
		if err := request.Verify(secret); err != nil {
			t.Error(err)
		}
	}
}

func TestBuiltInPoliciesMakeEightAttemptsOnTheirSchedules(t *testing.T) {
	t.Parallel()
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, tc := range []struct {
		policy string
		jitter float64
		delays []time.Duration
	}{
		{"standard", 0.2, []time.Duration{5 * s, 5 * m, 30 * m, 2 * h, 5 * h, 10 * h, 10 * h}},
		{"strict", 0.5, []time.Duration{30 * s, 2 * m, 8 * m, 32 * m, 2*h + 8*m, 6 * h, 6 * h}},
	} {
		t.Run(tc.policy, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, tc.policy, http.StatusServiceUnavailable)

			s.publish()
			for i, delay := range tc.delays {
				wait := s.wait()
				if spread := time.Duration(tc.jitter * float64(delay)); wait < delay-spread || wait > delay+spread {
					t.Errorf("delay %d is %v, want %v ± %v", i+1, wait, delay, spread)
				}
				s.advance(wait - instant)
				expect(t, "requests just before the retry is due", len(s.receiver.Requests()), i+1)
				s.advance(instant)
			}
			s.advance(oneDay)

			s.expectDeliveries("publish failed exhausted after 8")
			expect(t, "requests", len(s.receiver.Requests()), 8)
			expect(t, "next_attempt_at", s.latest().GetNextAttemptAt(), nil)
		})
	}
}

func TestRetriesOfDeliveriesThatFailedTogetherAreSpreadOut(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusServiceUnavailable)

	s.publishMany(100)

	waits := column(s.Deliveries(s.hook), func(d *redialv1.Delivery) time.Duration { return d.GetNextAttemptAt().AsTime().Sub(opening) })
	// The odds against 100 draws all missing the first or the last third are 10¹⁷ to 1.
	if first, last := slices.Min(waits), slices.Max(waits); first < 15*time.Second || first > 25*time.Second || last < 35*time.Second || last > 45*time.Second {
		t.Errorf("the delays run from %v to %v, want them spread over 15s to 45s", first, last)
	}
}

func TestWhichStatusesAreRetried(t *testing.T) {
	t.Parallel()
	strict := newScene(t, "strict")
	standard := strict.another("acme", "standard")
	retriedByStrict := []int{408, 409, 425, 429, 500, 503, 599}

	for _, status := range append([]int{301, 400, 401, 403, 404, 410, 422}, retriedByStrict...) {
		strict.receiver.Answer(status)
		standard.receiver.Answer(status)
		strict.publish()

		want := "publish failed rejected after 1"
		if slices.Contains(retriedByStrict, status) {
			want = "publish pending after 1"
		}
		expect(t, "strict, after "+http.StatusText(status), fate(strict.latest()), want)
		expect(t, "standard, after "+http.StatusText(status), fate(standard.latest()), "publish pending after 1")
	}
}

func TestGoneNeitherDeletesNorDisablesAWebhook(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusGone, http.StatusOK)

	s.publish()
	s.expectStatus("degraded")
	s.publish()

	s.expectDeliveries("publish failed rejected after 1", "publish delivered after 1")
}

func TestAReceiverCanLengthenTheNextDelay(t *testing.T) {
	t.Parallel()
	standard := newScene(t, "standard")
	strict := standard.another("acme", "strict")
	inAnHour := opening.Add(time.Hour)

	for _, tc := range []struct {
		status      int
		retryAfter  string
		least, most time.Duration
	}{
		{429, "", time.Minute, 72 * time.Second},
		{429, "10", time.Minute, 72 * time.Second},
		{429, "600", 10 * time.Minute, 12 * time.Minute},
		{503, "600", 10 * time.Minute, 12 * time.Minute},
		{503, "1", 4 * time.Second, 6 * time.Second},
		{503, inAnHour.Format(http.TimeFormat), time.Hour, 72 * time.Minute},
		{503, inAnHour.Format("Monday, 02-Jan-06 15:04:05 GMT"), time.Hour, 72 * time.Minute},
		{503, inAnHour.Format(time.ANSIC), time.Hour, 72 * time.Minute},
		{503, "99999999999999999999999", oneDay, oneDay * 12 / 10},
		{503, "-600", 4 * time.Second, 6 * time.Second},
		{503, "soon", 4 * time.Second, 6 * time.Second},
		{503, opening.Add(-time.Hour).Format(http.TimeFormat), 4 * time.Second, 6 * time.Second},
	} {
		answer := func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", tc.retryAfter)
			w.WriteHeader(tc.status)
		}
		standard.receiver.Handle(answer)
		strict.receiver.Handle(answer)
		standard.publish()

		if wait := standard.wait(); wait < tc.least || wait > tc.most {
			t.Errorf("%d with Retry-After %q: standard waits %v, want %v to %v", tc.status, tc.retryAfter, wait, tc.least, tc.most)
		}
		if wait := strict.wait(); wait < 15*time.Second || wait > 45*time.Second {
			t.Errorf("%d with Retry-After %q: strict waits %v, want its usual 15s to 45s", tc.status, tc.retryAfter, wait)
		}
	}
}

func TestAnEventOlderThanADayGetsNoStrictRetryButAllElse(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusServiceUnavailable)

	testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Timestamp: timestamppb.New(opening.Add(-2 * oneDay))})
	s.Settle()
	s.replay(&redialv1.CreateWebhookReplayRequest{})
	s.resend(s.latest().GetId())

	s.expectDeliveries("publish failed expired after 1", "replay failed exhausted after 1", "resend failed exhausted after 1")
}

func TestRetriesStopWhenTheNextWouldFallAfterTheMaxEventAge(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusServiceUnavailable)

	// The first retry comes within 45 s, and the second no sooner than 75 s.
	testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Timestamp: timestamppb.New(opening.Add(time.Minute - oneDay))})
	s.Settle()
	s.advance(s.wait())

	s.expectDeliveries("publish failed expired after 2")
}

func TestARetryThatIsDueExactlyAtTheMaxEventAgeIsMade(t *testing.T) {
	t.Parallel()
	s := newScene(t, "", http.StatusServiceUnavailable)
	hour := durationpb.New(time.Hour)
	s.usePolicy(&redialv1.Policy{Name: "brief", RetryDelays: []*durationpb.Duration{hour, hour}, MaxEventAge: hour})

	s.publish()
	s.advance(time.Hour + 50*time.Millisecond) // No retry starts at the very instant that it is due.

	s.expectDeliveries("publish failed expired after 2")
}

func TestRetriesComeByThemselvesOnTheRealClock(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	receiver := testenv.NewReceiver(t, http.StatusInternalServerError, http.StatusInternalServerError, http.StatusOK)
	env.CreateOrganization("acme")
	env.PutPolicy("quick", 10*time.Millisecond, 200*time.Millisecond)
	hook, _ := env.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("quick"))

	env.Publish("acme", "order.paid", `{}`)
	env.Within(5*time.Second, "the delivery", func() bool { return fate(env.Deliveries(hook)[0]) == "publish delivered after 3" })

	attempts := env.Attempts(hook)
	if gap := attempts[0].GetAttemptedAt().AsTime().Sub(attempts[1].GetAttemptedAt().AsTime()); gap < 200*time.Millisecond {
		t.Errorf("the last retry came after %v, before it was due", gap)
	}
}

// River's own scheduler runs every 5 s, and only on the leader.
func TestALongSnoozeEndsWithinASecondOfItsTime(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	s.publish()
	s.awaitSnooze()

	s.Clock.Advance(time.Hour) // Without settling, which would wake the job.
	const snoozing = `kind = 'wake' AND state = 'scheduled'`
	s.application().run(`UPDATE redial.river_job SET scheduled_at = now() WHERE ` + snoozing)

	s.Within(time.Second, "the snooze to end", func() bool { return s.Count(`SELECT count(*) FROM redial.river_job WHERE `+snoozing) == 0 })
	expect(t, "requests", len(s.arrivalsWithin(5*time.Second, 2)), 2)
}
