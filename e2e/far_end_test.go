package e2e

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/kafkatest"
)

// A farEnd is the customer's side of a webhook of any kind. It takes what its gate admits.
type farEnd struct {
	settings *redialv1.CreateWebhookRequest // Those that lead to it.
	secrets  []string                       // The credentials among the settings.
	name     string                         // How a notice's subject begins to name it.
	failure  string                         // The reason of an attempt that its gate refuses.
	taken    func() []testenv.Request

	// consume is set if the far end pulls. It tells the consumer which node to call.
	consume func(api *testenv.API, webhookID string)
}

// A gate decides on each message that reaches a far end. It begins open.
type gate struct {
	knocks atomic.Int64

	mu       sync.Mutex
	refusing bool
	released chan struct{} // Closed unless the gate is stalling.
}

func newGate() *gate {
	g := &gate{released: make(chan struct{})}
	close(g.released)
	return g
}

func (g *gate) refuse() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusing = true
}

// stall keeps messages waiting until the gate opens, and then refuses them.
func (g *gate) stall() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusing, g.released = true, make(chan struct{})
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusing = false
	select {
	case <-g.released:
	default:
		close(g.released)
	}
}

func (g *gate) admit(ctx context.Context) bool {
	g.mu.Lock()
	refusing, released := g.refusing, g.released
	g.mu.Unlock()
	g.knocks.Add(1)
	select {
	case <-released:
	case <-ctx.Done():
	}
	return !refusing
}

// before puts the gate in front of an HTTP handler.
func (g *gate) before(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if g.admit(r.Context()) {
			next(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// A tray keeps the messages that a far end has taken.
type tray struct {
	mu       sync.Mutex
	messages []testenv.Request
}

func (tr *tray) put(header http.Header, body []byte) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.messages = append(tr.messages, testenv.Request{ID: header.Get("Webhook-Id"), Header: header, Body: body})
}

func (tr *tray) all() []testenv.Request {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.messages)
}

// receiverEnd takes only the requests whose Authorization header begins with a prefix.
func receiverEnd(receiver *testenv.Receiver, g *gate, authorization string) *farEnd {
	var taken tray
	receiver.Handle(g.before(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && strings.HasPrefix(r.Header.Get("Authorization"), authorization) {
			taken.put(r.Header, body)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	return &farEnd{settings: &redialv1.CreateWebhookRequest{Url: receiver.URL}, name: "127.0.0.1:", failure: "http_status", taken: taken.all}
}

func httpEnd(t *testing.T, g *gate) *farEnd {
	end := receiverEnd(testenv.NewReceiver(t), g, headerMarker)
	end.settings.Headers, end.secrets = map[string]string{"Authorization": headerMarker}, []string{headerMarker}
	return end
}

func enterpriseEnd(t *testing.T, g *gate) *farEnd {
	authority := testenv.NewAuthority(t)
	client := authority.Issue("redial", authority.Leaf.NotAfter)
	end := receiverEnd(authority.NewReceiver(tls.RequireAndVerifyClientCert), g, "Bearer token-")
	end.settings.Oauth2, end.settings.Tls = oauth2At(newTokenServer(t, 3600).URL), tlsOf(client, authority)
	end.secrets = []string{clientSecret, "token-1", "PRIVATE KEY"}
	return end
}

// pullEnd is a consumer that takes one message at a time, and settles it with whichever node is current.
func pullEnd(t *testing.T, g *gate) *farEnd {
	var (
		taken   tray
		node    atomic.Pointer[testenv.API]
		running sync.WaitGroup
	)
	t.Cleanup(running.Wait)
	ctx := t.Context()
	insist := func(call func(*testenv.API) error) {
		for call(node.Load()) != nil && ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}
	next := func(webhookID string) {
		var pulled *redialv1.PullDeliveriesResponse
		insist(func(api *testenv.API) (err error) {
			pulled, err = api.Webhooks.PullDeliveries(ctx, &redialv1.PullDeliveriesRequest{
				WebhookId: webhookID, MaxCount: 1, Wait: durationpb.New(30 * time.Second), Lease: durationpb.New(10 * time.Minute),
			})
			return err
		})
		for _, m := range pulled.GetMessages() {
			result := &redialv1.SettleDeliveriesRequest{WebhookId: webhookID}
			if g.admit(ctx) {
				header := make(http.Header)
				for name, value := range m.GetHeaders() {
					header.Set(name, value)
				}
				taken.put(header, []byte(m.GetBody()))
				result.Acks = []string{m.GetAckId()}
			} else {
				result.Failures = []*redialv1.PullFailure{{AckId: m.GetAckId(), Error: "closed"}}
			}
			insist(func(api *testenv.API) error {
				_, err := api.Webhooks.SettleDeliveries(ctx, result)
				return err
			})
		}
	}
	return &farEnd{
		settings: &redialv1.CreateWebhookRequest{Kind: "pull"}, name: "your pull consumer", failure: "consumer", taken: taken.all,
		consume: func(api *testenv.API, webhookID string) {
			if node.Swap(api) == nil {
				running.Go(func() {
					for ctx.Err() == nil {
						next(webhookID)
					}
				})
			}
		},
	}
}

// sqsEnd is a FIFO queue. The gate stands in front of moto, which has no way to fail on demand.
func sqsEnd(t *testing.T, g *gate) *farEnd {
	queue := testenv.NewQueue(t, map[string]string{"FifoQueue": "true"})
	front, pass := relayTo(t, queue)
	front.Handle(g.before(pass))
	return &farEnd{
		settings: &redialv1.CreateWebhookRequest{Kind: "sqs", Sqs: queue.Settings}, secrets: []string{queue.Settings.GetSecretAccessKey()},
		name: "the SQS queue orders-", failure: "destination", taken: requestsOf(queue.Messages),
	}
}

// relayTo puts a receiver in front of a queue, and returns it with the handler that passes a call on.
func relayTo(t *testing.T, queue *testenv.Queue) (front *testenv.Receiver, pass http.HandlerFunc) {
	moto, err := url.Parse(queue.Settings.GetQueueUrl())
	if err != nil {
		t.Fatal(err)
	}
	front = testenv.NewReceiver(t)
	queue.Settings.QueueUrl, moto.Path = front.URL+moto.Path, ""
	return front, httputil.NewSingleHostReverseProxy(moto).ServeHTTP
}

func kafkaEnd(t *testing.T, g *gate) *farEnd {
	authority := testenv.NewAuthority(t)
	cluster := kafkatest.NewSecured(t, authority, "SCRAM-SHA-256", passwordMarker)
	cluster.Gate(g.admit)
	return &farEnd{
		settings: &redialv1.CreateWebhookRequest{Kind: "kafka", Kafka: cluster.Settings, Tls: &redialv1.TlsSettings{CaCertificates: authority.PEM}},
		secrets:  []string{passwordMarker}, name: "the Kafka topic orders", failure: "destination", taken: requestsOf(cluster.Messages),
	}
}

func requestsOf(read func() []testenv.BrokerMessage) func() []testenv.Request {
	return func() []testenv.Request {
		return column(read(), func(m testenv.BrokerMessage) testenv.Request { return m.Request })
	}
}
