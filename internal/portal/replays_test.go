package portal_test

import (
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAReplayIsCountedBeforeItSpendsQuota(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testenv.Call(t, f.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "acme", DailyReplayQuota: new(int32(1))})
	receiver := testenv.NewReceiver(t, http.StatusBadGateway)
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	start := f.visitor().get(f.at("webhooks/" + hook + "/replays"))

	start.press("Count events", url.Values{"since": {"2999-01-01T00:00"}}).is(http.StatusUnprocessableEntity, "Must be in the past")
	start.press("Count events", url.Values{"until": {"2001-01-01T00:00"}}).is(http.StatusUnprocessableEntity, "Must not be before the start")
	counted := start.follow("Last hour").is(http.StatusOK, "1 event to replay", "1 replay left")
	counted.press("Replay 1 event", nil).is(http.StatusOK, "Replay started")
	f.Settle()
	counted.press("Replay 1 event", nil).is(http.StatusOK, "0 of 1 delivered, 1 failed again").
		follow("Count what is still to deliver").is(http.StatusOK, "1 event to replay", "used up").lacks("Replay 1 event")

	// With no replay left, recovering must not resume and then forget when the trouble began.
	f.SetStatus(hook, "paused")
	start.get(f.at("webhooks/"+hook)).press("Resume and recover", nil).is(http.StatusTooManyRequests, "still paused")
	if status, replays := f.Webhook(hook).GetStatus(), f.replays(hook); status != "paused" || len(replays) != 1 {
		t.Errorf("the webhook is %s with the replays %v, want it paused with one", status, replays)
	}
}

func TestARecoveryThatFailsLeadsToTheCause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
	f.SetStatus(hook, "paused")
	event := f.Publish("acme", "order.paid", `{}`)
	v := f.visitor()
	v.get(f.at("webhooks/"+hook)).press("Resume and recover", nil).is(http.StatusOK, "Webhook resumed, and a replay started.")
	f.Settle()

	v.get(f.at("webhooks/"+hook+"/replays")).is(http.StatusOK, hook, "Events that failed or were missed between").
		follow("See why they failed").is(http.StatusOK, event, "has since delivered its event").
		follow("order.paid").is(http.StatusOK, "502 Bad Gateway")
}

func TestResumingAloneOffersAReplayOfThePause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)
	f.visitor().get(f.at("webhooks/"+hook+"/settings")).press("Pause webhook", nil).is(http.StatusOK, "paused on request")
	f.Publish("acme", "order.paid", `{}`)
	f.pass(48 * time.Hour)

	f.visitor().get(f.at("webhooks/"+hook)).is(http.StatusOK, "(in 24 hours) to lose none").
		press("Resume only", nil).is(http.StatusOK, "Webhook resumed", "No replays yet").
		press("Count events", nil).is(http.StatusOK, "1 event to replay")
}

func TestRecoveryFindsASlowFailureThatBeganBeforeTheFirstOneNoticed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	receiver, release := testenv.NewReceiver(t), make(chan struct{})
	receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	f.PutPolicy("once")
	hook, _ := f.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("once"))
	f.pass(time.Hour)
	f.Publish("acme", "order.slow", `{}`)
	receiver.WaitFor(1)
	f.Clock.Advance(5 * time.Second)
	receiver.Answer(http.StatusBadGateway)
	f.Publish("acme", "order.quick", `{}`)
	testenv.Eventually(t, "the quick failure", func() bool { return f.Webhook(hook).GetStatus() == "degraded" })
	close(release)
	f.Settle()
	f.SetStatus(hook, "paused")

	receiver.Answer(http.StatusOK)
	page := f.visitor().get(f.at("webhooks/" + hook))
	page.press("Resume and recover", nil).is(http.StatusOK)
	f.Settle()
	page.press("Resume and recover", nil).is(http.StatusOK, "2 of 2 delivered")
	if replays := f.replays(hook); len(replays) != 1 {
		t.Errorf("two clicks made the replays %v, want one", replays)
	}
}

func TestRecoveryOffersToGoOnPastTenThousand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// The rate limit keeps the replays under way.
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL, func(req *redialv1.CreateWebhookRequest) { req.Status, req.RateLimit = "paused", 0.001 })
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"}
	for batch := range slices.Chunk(slices.Repeat([]*redialv1.PublishEventRequest{event}, 10_007), 1000) {
		testenv.Call(t, f.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: batch})
	}
	v := f.visitor()
	started := func() view {
		t.Helper()
		testenv.Eventually(t, "the replay to start", func() bool { return f.replays(hook)[0].GetStatus() == "running" })
		return v.get(f.at("webhooks/" + hook + "/replays"))
	}

	v.get(f.at("webhooks/"+hook)).press("Resume and recover", nil)
	started().is(http.StatusOK, "of 10,000 delivered").press("Go on with the rest", nil)
	started().is(http.StatusOK, "0 of 7 delivered").lacks("Go on with the rest").
		press("Cancel", nil).is(http.StatusOK, "Replay stopped", "7 not sent")
}
