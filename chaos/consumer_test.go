package chaos

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// consume pulls a webhook's messages until the test ends. It keeps to a node until a call
// fails, and then turns to the next.
func (l *load) consume(r *receiver, node int, random *rand.Rand) {
	for l.t.Context().Err() == nil {
		if err := l.pullAndSettle(r, l.cluster.api(node), random); err != nil {
			node++
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// pullAndSettle acknowledges what the receiver accepts, and fails what it refuses. It
// abandons one message in fifty unread, as a consumer that crashes does.
func (l *load) pullAndSettle(r *receiver, api *testenv.API, random *rand.Rand) error {
	var pulled *redialv1.PullDeliveriesResponse
	err := try(l.t, func(ctx context.Context) (err error) {
		second := durationpb.New(time.Second)
		pulled, err = api.Webhooks.PullDeliveries(ctx, &redialv1.PullDeliveriesRequest{WebhookId: r.webhookID, MaxCount: 10, Wait: second, Lease: second})
		return err
	})
	if err != nil {
		return err
	}
	time.Sleep(20 * time.Millisecond) // Faults should find messages that are leased but not yet settled.
	settle := &redialv1.SettleDeliveriesRequest{WebhookId: r.webhookID}
	for _, m := range pulled.GetMessages() {
		switch {
		case random.IntN(50) == 0:
			l.abandoned.Add(1)
		case r.take(asRequest(m)) == http.StatusOK:
			settle.Acks = append(settle.Acks, m.GetAckId())
		default:
			settle.Failures = append(settle.Failures, &redialv1.PullFailure{AckId: m.GetAckId(), Error: "refused"})
		}
	}
	if len(settle.GetAcks())+len(settle.GetFailures()) == 0 {
		return nil
	}
	return try(l.t, func(ctx context.Context) error {
		_, err := api.Webhooks.SettleDeliveries(ctx, settle)
		return err
	})
}

func asRequest(m *redialv1.PulledMessage) testenv.Request {
	header := make(http.Header)
	for name, value := range m.GetHeaders() {
		header.Set(name, value)
	}
	return testenv.Request{ID: m.GetEventId(), Header: header, Body: []byte(m.GetBody())}
}
