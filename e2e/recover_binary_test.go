package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// These tests do only what the last release also offers, and do it with the real binary.
// So under TEST_RELEASED they show that release's faults, and not just a missing call.

// newPastScene has a webhook with the given policy, on a clock that stands an hour ago.
func newPastScene(t *testing.T, policy *redialv1.Policy) *scene {
	t.Helper()
	env := testenv.New(t)
	env.Clock.Set(time.Now().Add(-time.Hour))
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "")
	s.usePolicy(policy)
	return s
}

// recoverInTheRealPortal hands the scene's database over to the real binary, presses the
// portal's "Resume and recover", and waits until no delivery is pending. From then on the
// scene has only its API and its receiver.
func (s *scene) recoverInTheRealPortal() {
	s.t.Helper()
	s.Node.Stop()
	s.arrivals()
	// The retries are due by the real time, but River had them snooze by the scene's.
	s.application().run(`UPDATE redial.river_job SET scheduled_at = now() WHERE queue = 'deliver'`)
	_, s.API = testenv.Serve(s.t, s.Config.DatabaseURL)

	jar, _ := cookiejar.New(nil) // It cannot fail.
	browser := &http.Client{Jar: jar}
	submit := func(method, address string, form url.Values) {
		req, _ := http.NewRequest(method, address, strings.NewReader(form.Encode())) // The addresses are well formed.
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		res, err := browser.Do(req)
		if err != nil || res.StatusCode != http.StatusOK {
			s.t.Fatalf("got %v and error %v, want a page", res, err)
		}
		res.Body.Close()
	}
	link := testenv.Call(s.t, s.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme"})
	submit(http.MethodGet, link.GetUrl(), nil)
	submit(http.MethodPost, s.URL+"/portal/webhooks/"+s.hook+"/recover", url.Values{"organization": {"acme"}})

	testenv.Eventually(s.t, "the recovery to end", func() bool {
		pending := func(d *redialv1.Delivery) bool { return d.GetStatus() == "pending" }
		return s.replays()[0].GetStatus() == "done" && !slices.ContainsFunc(s.Deliveries(s.hook), pending)
	})
}

func TestThePortalsRecoveryLeavesNoEventOut(t *testing.T) {
	t.Parallel()
	s := newPastScene(t, pausingPolicy)
	events := s.fail(4)
	s.receiver.Answer(http.StatusOK)
	s.publish()
	s.advance(3 * time.Minute)
	events = slices.Concat(events, s.fail(5), s.publishMany(5))
	s.expectStatus("paused")
	s.receiver.Answer(http.StatusOK)

	s.recoverInTheRealPortal()

	expectSet(t, "requests", s.arrivals(), events...)
}

func TestThePortalsRecoverySendsNoEventTwice(t *testing.T) {
	t.Parallel()
	s := newPastScene(t, &redialv1.Policy{
		Name:        "persistent",
		RetryDelays: slices.Repeat([]*durationpb.Duration{durationpb.New(time.Second)}, 5),
		PauseRules:  []*redialv1.PauseRule{{FailingFor: durationpb.New(time.Second)}},
	})
	events := s.fail(3)
	s.expectStatus("paused")
	s.advance(time.Minute)
	events = append(events, s.publish())
	// The retries take three of the four slots, and are still open when the replay wants the fourth.
	s.answerAfter(2*time.Second, http.StatusOK)

	s.recoverInTheRealPortal()

	expectSet(t, "requests", s.arrivals(), events...)
	s.expectAllArrived(len(events))
}

func TestTheRealBinaryRefusesKeysAndRequestIDsThatWouldSwallowNewInput(t *testing.T) {
	t.Parallel()
	_, api := testenv.Serve(t, testenv.Database(t))
	api.CreateOrganization("acme")

	t.Run("a withdrawn event's key", func(t *testing.T) {
		event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "invoice.paid", IdempotencyKey: "k"}
		withdrawn := testenv.Call(t, api.Events.PublishEvent, event).GetEventId()
		testenv.Call(t, api.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{withdrawn}})
		expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, api.Events.PublishEvent, event), "EventWithdrawn")
	})
	t.Run("a request id with another URL", func(t *testing.T) {
		create := &redialv1.CreateWebhookRequest{OrganizationId: "acme", RequestId: "r", Url: testenv.NewReceiver(t).URL, Events: []string{"order.*"}}
		testenv.Call(t, api.Webhooks.CreateWebhook, create)
		create.Url += "/other"
		expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, api.Webhooks.CreateWebhook, create), "RequestIdReused")
	})
}
