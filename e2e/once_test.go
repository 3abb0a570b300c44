package e2e

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// answerAfter has the receiver take its time, and fails the test if two requests for one
// event are ever open at once.
func (s *scene) answerAfter(delay time.Duration, status int) {
	var open sync.Map
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("Webhook-Id")
		if _, twice := open.LoadOrStore(id, true); twice {
			s.t.Errorf("%s is in flight twice", id)
		}
		time.Sleep(delay)
		open.Delete(id)
		w.WriteHeader(status)
	})
}

func TestRetriesThatAreDueAndARecoverySendEachEventOnce(t *testing.T) {
	t.Parallel()
	for name, catchUp := range map[string]func(*scene){
		"recover": func(s *scene) { s.startRecovery() },
		"resume and replay": func(s *scene) {
			s.SetStatus(s.hook, "active")
			s.startReplay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "", http.StatusServiceUnavailable)
			s.AddNode()
			policy := &redialv1.Policy{Name: "doubling", PauseRules: []*redialv1.PauseRule{{FailingFor: durationpb.New(2 * time.Second)}}}
			for delay := time.Second; delay <= 16*time.Second; delay *= 2 {
				policy.RetryDelays = append(policy.RetryDelays, durationpb.New(delay))
			}
			s.usePolicy(policy)
			events := s.publishMany(20)
			s.advance(time.Second)
			s.advance(2 * time.Second)
			s.expectStatus("paused")
			events = append(events, s.publishMany(10)...)
			s.advance(time.Minute)
			s.arrivals()
			s.answerAfter(20*time.Millisecond, http.StatusOK)

			catchUp(s)
			s.Settle()

			expectSet(t, "requests", s.arrivals(), events...)
			// After a resume, retries can succeed before the replay has selected their events.
			selected := int(s.replays()[0].GetSelected())
			if selected < 10 || name == "recover" && selected != 30 {
				t.Errorf("the replay selected %d of the 30 events", selected)
			}
			s.expectAllArrived(selected)
		})
	}
}

func TestAReplayWaitsForTheRetryThatIsInFlight(t *testing.T) {
	t.Parallel()
	for answer, want := range map[int][]string{
		http.StatusOK:         {"publish delivered after 2", "replay cancelled superseded after 0"},
		http.StatusBadGateway: {"publish cancelled superseded after 2", "replay delivered after 1"},
	} {
		t.Run(http.StatusText(answer), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "hourly", http.StatusServiceUnavailable)
			s.publish()
			s.arrivals()
			release := s.stall()
			s.Clock.Advance(time.Minute)
			testenv.Call(t, s.Operations.RetryDeliveries, &redialv1.RetryDeliveriesRequest{Since: timestamppb.New(opening)})
			s.awaitArrivals(1)
			s.receiver.Answer(http.StatusOK)

			expect(t, "the count", s.startRecovery().GetCount(), 1)
			// A later event gets through, so the replay has had its chance to send.
			later := s.enqueue(1)
			s.await("the later event", `SELECT count(*) FROM redial.deliveries WHERE status = 'delivered'`)
			expectSet(t, "requests beside the retry", s.arrivals(), later...)
			release(answer)
			s.Settle()

			s.expectDeliveries(append(want, "publish delivered after 1")...)
			s.expectAllArrived(1)
			expect(t, "already_delivered", s.replays()[0].GetAlreadyDelivered() == 1, answer == http.StatusOK)
		})
	}
}

func TestNoMixOfCallsOnTwoNodesPutsAnEventInFlightTwice(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusServiceUnavailable)
	nodes := []*testenv.API{s.API, s.AddNode().API}
	events := s.publishMany(12)
	deliveries := s.Deliveries(s.hook)
	// Everything that can want an event wants it at once. Resends go to a third of the events.
	stampede := func() (resent []string) {
		s.pause()
		s.advance(time.Hour)
		s.arrivals()
		s.SetStatus(s.hook, "active")
		for _, err := range together(8, func(i int) (err error) {
			switch api := nodes[i%2].Webhooks; {
			case i < 4:
				_, err = api.ResendWebhookDelivery(t.Context(), &redialv1.ResendWebhookDeliveryRequest{DeliveryId: deliveries[i].GetId()})
			case i < 6:
				_, err = api.RecoverWebhook(t.Context(), &redialv1.RecoverWebhookRequest{WebhookId: s.hook})
			default:
				_, err = api.CreateWebhookReplay(t.Context(), &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook})
			}
			return err
		}) {
			expect(t, "a call's error", err, nil)
		}
		s.Settle()
		return column(deliveries[:4], (*redialv1.Delivery).GetEventId)
	}

	s.answerAfter(20*time.Millisecond, http.StatusServiceUnavailable)
	stampede()
	s.answerAfter(20*time.Millisecond, http.StatusOK)
	resent := stampede()

	// Once an event is acknowledged only its resend may send it again.
	arrivals := s.arrivals()
	for _, id := range events {
		if n, most := len(only(arrivals, []string{id})), 1+len(only(resent, []string{id})); n < 1 || n > most {
			t.Errorf("%s was accepted %d times, want 1 to %d", id, n, most)
		}
	}
	for _, r := range s.replays() {
		expect(t, "the counts of "+progress(r), r.GetDelivered()+r.GetFailed()+r.GetCancelled(), r.GetSelected())
		expect(t, "already_delivered of "+progress(r), r.GetAlreadyDelivered(), r.GetCancelled())
	}
}
