package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAReplaySelectsAnEventWhoseResendFailedBeforeItsFirstAttempt(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusBadGateway)
	events := s.publishKeyed("a", "a")
	s.resend(s.latest().GetId())
	s.receiver.Answer(http.StatusOK)

	s.replay(&redialv1.CreateWebhookReplayRequest{})

	expect(t, "selected events", int(s.replays()[0].GetSelected()), len(events))
}

func TestAnEventWhoseResendFailedBeforeTheUpgradeIsNotOwedOnceDelivered(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	node, old := testenv.Released(t).Serve(t, database)
	putScenePolicies(t, old)
	ordered := newSubscriber(t, old, "acme", &redialv1.UpdateWebhookRequest{Ordered: new(true), Policy: new("hourly")}, http.StatusBadGateway)
	events := ordered.publish(old, 2)
	ordered.awaitAttempts(old, 1)
	testenv.Call(t, old.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: old.Deliveries(ordered.hook)[0].GetId()})
	ordered.awaitAttempts(old, 2)
	node.Stop(syscall.SIGTERM)
	ordered.receiver.Answer(http.StatusOK)

	env := testenv.New(t, func(c *app.Config) { c.DatabaseURL = database })
	s := &scene{Env: env, t: t, receiver: ordered.receiver, hook: ordered.hook}
	s.arrivals()
	s.advanceTo(time.Now().Add(2 * time.Hour))

	expectSequence(t, "requests", s.arrivals(), events...)
	s.expectRecovery()
}

func TestTheSweepKeepsACancelledReplayThatStillHasOwedEvents(t *testing.T) {
	t.Parallel()
	testenv.ExpectRepairs(t)
	s := newScene(t, "once", http.StatusBadGateway)
	failed := s.publishMany(2)
	s.holdSending("acme")
	s.startRecovery()
	s.advance(4 * oneDay)
	s.application().run(`UPDATE redial.replays SET status = 'cancelled'`) // As by a pause, whose job has not yet cleared it away.

	s.Sweep()

	expect(t, "owed events", int(s.owed().GetCount()), len(failed))
}

func TestAResendThatWaitsForAnErasureIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publish()
	delivery := s.latest().GetId()
	erasure := s.lock(`INSERT INTO redial.withdrawals SELECT id FROM redial.events WHERE organization = ` + acme + ` FOR UPDATE`)
	answer := make(chan error, 1)
	go func() {
		_, err := s.Webhooks.ResendWebhookDelivery(t.Context(), &redialv1.ResendWebhookDeliveryRequest{DeliveryId: delivery})
		answer <- err
	}()
	s.awaitBlocked(1)

	expect(t, "committing the erasure", erasure.Commit(t.Context()), nil)

	expect(t, "the resend's code", connect.CodeOf(<-answer), connect.CodeFailedPrecondition)
}

func TestErasingAnOrganizationLeavesNothingOfAWithdrawalThatItWaitedFor(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publish()
	withdrawal := s.lock(`INSERT INTO redial.withdrawals SELECT id FROM redial.events WHERE organization = ` + acme + ` FOR KEY SHARE`)
	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
	s.awaitBlocked(1)

	expect(t, "committing the withdrawal", withdrawal.Commit(t.Context()), nil)
	s.Settle()

	s.expectNothingKept()
}
