package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/sdk/receiver"
)

const (
	maxConcurrency = 1000 // The most messages that one call can pull or settle.
	pullWait       = 20 * time.Second
	// pullTimeout ends a call whose connection has gone silent.
	pullTimeout = pullWait + 15*time.Second
	// stopGrace lets a pull that is being answered finish. Cut off, it would leave its
	// messages leased to nobody.
	stopGrace = 500 * time.Millisecond
)

// A Message is a pulled event whose signature has been verified.
type Message struct {
	receiver.Event
	DeliveryID string
	Header     http.Header // The signatures that a request would have carried.
}

// A ConsumerConfig describes the consumer of one pull webhook.
type ConsumerConfig struct {
	WebhookID string
	// Secret, PublicKey and DataOnly mean what they do in [receiver.HandlerConfig].
	Secret, PublicKey string
	DataOnly          bool
	// Handle acts on an event, which it may see more than once. Nil acknowledges it. An error
	// or a panic fails the attempt, and the webhook's policy decides on a retry. The error's
	// text goes to the attempt log. The context ends shortly before the lease does.
	Handle func(context.Context, Message) error
	// Concurrency is how many events are handled at once, up to 1,000. The default is 10.
	Concurrency int
	// Lease is how long an event may take, from 1 second to 10 minutes. The default is 30 seconds.
	Lease time.Duration
	// Log is told of every failure but Handle's errors. The default is [slog.Default].
	Log *slog.Logger
}

// Consume pulls a webhook's events, verifies them, has them handled and settles them, until
// the context ends. It then finishes and settles what it has pulled, and returns nil.
//
// It outlasts an outage of the server. It returns an error only if asking again would not
// help, as when the token is revoked or the webhook is deleted.
func (c *Client) Consume(ctx context.Context, cfg ConsumerConfig) error {
	verifier, err := receiver.NewVerifier(receiver.VerifierConfig{Secret: cfg.Secret, PublicKey: cfg.PublicKey, DataOnly: cfg.DataOnly})
	switch {
	case err != nil:
		return err
	case cfg.Handle == nil:
		return errors.New("a consumer needs a Handle function")
	case cfg.Concurrency < 0 || cfg.Concurrency > maxConcurrency:
		return fmt.Errorf("a consumer's Concurrency must be from 1 to 1000, not %d", cfg.Concurrency)
	}
	cfg.WebhookID, cfg.Concurrency = strings.TrimSpace(cfg.WebhookID), cmp.Or(cfg.Concurrency, 10)
	cfg.Lease, cfg.Log = cmp.Or(cfg.Lease, 30*time.Second), cmp.Or(cfg.Log, slog.Default())
	loop := &consumer{
		ConsumerConfig: cfg,
		client:         c,
		verifier:       verifier,
		slots:          make(chan struct{}, cfg.Concurrency),
		results:        make(chan result, cfg.Concurrency),
	}

	settled := make(chan struct{})
	go func() {
		defer close(settled)
		loop.settle(context.WithoutCancel(ctx))
	}()
	err = loop.pull(ctx)
	loop.handling.Wait()
	close(loop.results)
	<-settled
	return err
}

// A consumer pulls only as many messages as it has free slots, so none waits with its lease
// running. A message keeps its slot until it is settled.
type consumer struct {
	ConsumerConfig
	client   *Client
	verifier *receiver.Verifier
	slots    chan struct{} // Holds a value for each slot that is taken.
	handling sync.WaitGroup
	results  chan result
}

type result struct {
	ackID string
	err   error
}

func (c *consumer) pull(ctx context.Context) error {
	calls, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cutOff) })()

	for delay, paused := firstDelay, false; ; {
		free := c.awaitFreeSlots(ctx)
		if ctx.Err() != nil {
			return nil
		}
		res, err := c.pullOnce(calls, free)
		for _, message := range res.GetMessages() {
			c.slots <- struct{}{}
			c.handling.Add(1)
			go func() {
				defer c.handling.Done()
				c.results <- result{message.GetAckId(), c.handle(context.WithoutCancel(ctx), message)}
			}()
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case hopeless(err):
			return err
		case err != nil:
			c.Log.WarnContext(ctx, "could not pull; trying again", "webhook_id", c.WebhookID, "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(delay/2 + rand.N(delay/2)):
			}
			delay = min(2*delay, longestDelay)
			continue
		case res.GetPaused() && !paused:
			c.Log.WarnContext(ctx, "the webhook is paused, and gives nothing until it is resumed", "webhook_id", c.WebhookID)
		}
		delay, paused = firstDelay, res.GetPaused()
	}
}

// awaitFreeSlots waits until a slot is free, and returns how many are.
func (c *consumer) awaitFreeSlots(ctx context.Context) int {
	select {
	case c.slots <- struct{}{}:
		<-c.slots
	case <-ctx.Done():
	}
	return cap(c.slots) - len(c.slots)
}

func (c *consumer) pullOnce(ctx context.Context, count int) (*redialv1.PullDeliveriesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	return c.client.Webhooks.PullDeliveries(ctx, &redialv1.PullDeliveriesRequest{
		WebhookId: c.WebhookID, MaxCount: int32(count), Wait: durationpb.New(pullWait), Lease: durationpb.New(c.Lease),
	})
}

// hopeless reports whether the server would refuse the same call again.
func hopeless(err error) bool {
	switch connect.CodeOf(err) {
	case connect.CodeInvalidArgument, connect.CodeNotFound, connect.CodeFailedPrecondition,
		connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeUnimplemented:
		return !transient(err)
	default:
		return false
	}
}

func (c *consumer) handle(ctx context.Context, pulled *redialv1.PulledMessage) (err error) {
	m := Message{DeliveryID: pulled.GetDeliveryId(), Header: make(http.Header, len(pulled.GetHeaders()))}
	for name, value := range pulled.GetHeaders() {
		m.Header.Set(name, value)
	}
	if m.Event, err = c.verifier.Verify(m.Header, []byte(pulled.GetBody())); err != nil {
		c.Log.ErrorContext(ctx, "could not verify an event", "event_id", pulled.GetEventId(), "error", err)
		return err
	}
	defer func() {
		if value := recover(); value != nil {
			c.Log.ErrorContext(ctx, "the handler panicked", "event_id", m.ID, "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, c.Lease*9/10) // The rest is for settling.
	defer cancel()
	return c.Handle(ctx, m)
}

// settle reports results until there are no more. Those that come in during a call share the next.
func (c *consumer) settle(ctx context.Context) {
	for first := range c.results {
		batch := []result{first}
		for len(c.results) > 0 {
			batch = append(batch, <-c.results)
		}
		c.settleOnce(ctx, batch)
		for range batch {
			<-c.slots
		}
	}
}

func (c *consumer) settleOnce(ctx context.Context, batch []result) {
	req := &redialv1.SettleDeliveriesRequest{WebhookId: c.WebhookID}
	for _, r := range batch {
		if r.err == nil {
			req.Acks = append(req.Acks, r.ackID)
		} else {
			req.Failures = append(req.Failures, &redialv1.PullFailure{AckId: r.ackID, Error: sendable(r.err.Error())})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.Lease) // By then every lease has ended.
	defer cancel()
	if res, err := retry(ctx, c.client.retryFor, c.client.Webhooks.SettleDeliveries, req); err != nil {
		c.Log.ErrorContext(ctx, "could not settle events, so their attempts will fail", "count", len(batch), "error", err)
	} else if stale := len(res.GetStale()); stale > 0 {
		c.Log.WarnContext(ctx, "events were settled after their lease had ended, and may come again", "count", stale)
	}
}

// sendable cuts an error's text to what the server keeps, and takes out what it would refuse.
func sendable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), 1024)], "\x00", "\uFFFD"), "\uFFFD")
}
