package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestOnlyA2xxIsASuccessAndRedirectsAreNotFollowed(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	elsewhere := testenv.NewReceiver(t)

	for _, status := range []int{200, 201, 202, 204, 299, 300, 301, 302, 304, 307, 308, 400, 404, 410, 500, 599} {
		s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(status)
		})
		s.publish()

		want, reason := "failed", "http_status"
		if status < 300 {
			want, reason = "delivered", ""
		}
		if a := s.Attempts(s.hook)[0]; a.GetStatus() != want || a.GetFailureReason() != reason || int(a.GetResponseStatusCode()) != status {
			t.Errorf("after a %d got attempt %v, want it %s", status, a, want)
		}
		expect(t, "the delivery's status", s.latest().GetStatus(), want)
	}
	expect(t, "redirects followed", len(elsewhere.Requests()), 0)
}

func TestEveryAttemptIsLoggedWithItsAnswer(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(5 * time.Millisecond) // So that there is a duration to record.
		w.Header().Set("X-Request-Id", "r-1")
		w.Header().Set("X-Latin-1", "caf\xe9")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "upstream\x00\xff"+strings.Repeat("x", 1<<20))
	})

	event := s.publish()
	s.advance(time.Hour)

	attempts := s.Attempts(s.hook)
	expect(t, "attempts", len(attempts), 2)
	for i, a := range attempts {
		expect(t, "number", int(a.GetNumber()), 2-i)
		expect(t, "time", a.GetAttemptedAt().AsTime(), opening.Add(time.Duration(1-i)*time.Hour))
		expect(t, "delivery", a.GetDeliveryId(), s.latest().GetId())
		expect(t, "webhook", a.GetWebhookId(), s.hook)
		expect(t, "event", a.GetEventId()+" "+a.GetEventType(), event+" order.paid")
		expect(t, "URL", a.GetUrl(), s.receiver.URL)
		expect(t, "header", a.GetResponseHeaders()["X-Request-Id"], "r-1")
		expect(t, "header that is not UTF-8", a.GetResponseHeaders()["X-Latin-1"], "caf\uFFFD")
		expect(t, "the excerpt is the first 4 KiB", a.GetResponseBody() == "upstream\x00\uFFFD"+strings.Repeat("x", 4096-10), true)
		expect(t, "has a duration", a.GetResponseDurationMs() >= 5, true)
		expectMention(t, a.GetError(), "502")
	}
}

func TestTimeoutsAndNetworkErrorsAreRetriedWhateverTheRetryStatuses(t *testing.T) {
	t.Parallel()
	for reason, spoil := range map[string]func(*scene, *redialv1.Policy){
		"connection": func(s *scene, _ *redialv1.Policy) {
			s.receiver.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		},
		"tls": func(s *scene, _ *redialv1.Policy) {
			s.update(&redialv1.UpdateWebhookRequest{Url: new(strings.Replace(s.receiver.URL, "http:", "https:", 1))})
		},
		"response_timeout": func(s *scene, p *redialv1.Policy) {
			s.stall()
			p.ResponseTimeout = durationpb.New(20 * time.Millisecond)
		},
		"connect_timeout": func(_ *scene, p *redialv1.Policy) { p.ConnectTimeout = durationpb.New(time.Nanosecond) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "")
			policy := &redialv1.Policy{
				Name:          "picky",
				RetryDelays:   []*durationpb.Duration{durationpb.New(time.Second)},
				RetryStatuses: []string{"503"},
				ThrottleDelay: durationpb.New(time.Minute),
			}
			spoil(s, policy)
			s.usePolicy(policy)

			s.publish()
			want := time.Second
			if strings.HasSuffix(reason, "timeout") {
				want = time.Minute
			}
			expect(t, "delay", s.wait(), want)
			s.runOutRetries()

			s.expectDeliveries("publish failed exhausted after 2")
			expectSet(t, "failure reasons", column(s.Attempts(s.hook), (*redialv1.Attempt).GetFailureReason), reason, reason)
		})
	}
}
