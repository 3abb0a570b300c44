package e2e

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestDeletingAWebhookStopsItsSendingAndErasesItsHistory(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)
	sibling := s.another("acme", "once")
	event := s.publish()
	s.replay(&redialv1.CreateWebhookReplayRequest{})
	delivery := s.latest().GetId()
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
	url := testenv.Call(t, s.Webhooks.GetWebhook, &redialv1.GetWebhookRequest{WebhookId: s.hook}).GetWebhook().GetUrl()
	release := s.stall()
	s.enqueue(3)
	s.awaitArrivals(1)
	expect(t, "the webhook is stored", s.isStored(s.hook), true)

	testenv.Call(t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: s.hook})
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.GetWebhook, &redialv1.GetWebhookRequest{WebhookId: s.hook})
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: s.hook})
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: delivery})
	release(http.StatusInternalServerError)
	s.publish()
	s.advance(oneDay)

	expectSet(t, "requests since", s.arrivals())
	expect(t, "its delivery is stored", s.isStored(delivery), false)
	expect(t, "its URL is stored", s.isStored(url), false)
	expect(t, "the other webhook's attempts", len(sibling.Attempts(sibling.hook)), 5)
	expect(t, "the event's deliveries", len(testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: event}).GetDeliveries()), 1)

	// The events that were queued for the webhook name it for as long as they are kept.
	s.advance(7 * oneDay)
	s.Sweep()
	expect(t, "the webhook is stored", s.isStored(s.hook), false)
}

func TestDeletingAnOrganizationErasesAllOfItAndThenFreesItsID(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{OwnerEmails: []string{"erase-me@example.com"}})
	s.CreateOrganization("globex")
	stranger := s.another("globex", "once")
	kept := s.Publish("globex", "order.paid", `{}`)
	event := s.Publish("acme", "order.paid", `{"customer":"Private Person"}`)
	s.Settle()
	s.replay(&redialv1.CreateWebhookReplayRequest{})
	traces := []string{"acme", "erase-me", "Private Person", s.hook, event}
	for _, trace := range traces {
		expect(t, trace+" is stored at first", s.isStored(trace), true)
	}

	// A lock on its event stalls the erasure, so that the time before it can be seen.
	lock, err := s.Node.DB.General.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Rollback(context.Background()) //nolint:errcheck // It matters only if the test stops early.
	_, err = lock.Exec(t.Context(), `SELECT set_config('idle_in_transaction_session_timeout', '0', true) FROM redial.events WHERE id = $1 FOR SHARE`, eventKey(event))
	expect(t, "locking", err, nil)

	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
	testenv.Refused(t, connect.CodeAlreadyExists, s.Organizations.CreateOrganization, &redialv1.CreateOrganizationRequest{OrganizationId: "acme"})
	testenv.Refused(t, connect.CodeNotFound, s.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: "acme"})
	testenv.Refused(t, connect.CodeNotFound, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
	testenv.Refused(t, connect.CodeNotFound, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: event})
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.GetWebhook, &redialv1.GetWebhookRequest{WebhookId: s.hook})
	expect(t, "unlocking", lock.Commit(t.Context()), nil)
	s.advance(oneDay)

	expectSet(t, "requests since", s.arrivals())
	for _, trace := range traces {
		expect(t, trace+" is stored at last", s.isStored(trace), false)
		expect(t, trace+" is in the audit log at last", slices.Contains(s.TablesHolding(trace), "audit_entries"), false)
	}
	stranger.expectDeliveries("publish delivered after 1")
	s.expectReadable(kept, true)

	s.CreateOrganization("acme")
	successor := s.publish()
	s.RerunJobs("erase")
	s.expectReadable(successor, true)
}

func TestAnErasureGoesOnAfterASweepDeletesTheBatchThatItPicked(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	s.enqueue(700)
	sweep := s.lock(`DELETE FROM redial.events WHERE id IN (SELECT id FROM redial.events WHERE organization = ` + acme + ` ORDER BY id LIMIT 600)`)

	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
	s.awaitBlocked(1)
	expect(t, "committing the sweep", sweep.Commit(t.Context()), nil)
	s.Settle()

	expect(t, "acme is stored", s.isStored("acme"), false)
}

func TestAReplayWaitsForItsOrganizationsDeletionWithoutLockingTheLane(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	deletion := s.lock(`SELECT FROM redial.organizations WHERE id = 'acme' FOR UPDATE`)
	answer := make(chan error, 1)
	go func() {
		_, err := s.Webhooks.CreateWebhookReplay(t.Context(), &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook})
		answer <- err
	}()
	s.awaitBlocked(1)

	_, err := deletion.Exec(t.Context(), `SELECT FROM redial.lanes FOR UPDATE NOWAIT`)

	expect(t, "locking the lane", err, nil)
	expect(t, "unlocking", deletion.Rollback(t.Context()), nil)
	expect(t, "the replay's error", <-answer, nil)
}

func TestTheOperatorCanBeNeitherCreatedNorDeleted(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)

	testenv.Refused(t, connect.CodeInvalidArgument, env.Organizations.CreateOrganization, &redialv1.CreateOrganizationRequest{OrganizationId: "operator"})
	testenv.Refused(t, connect.CodeInvalidArgument, env.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "operator"})
	testenv.Call(t, env.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: "operator"})
}
