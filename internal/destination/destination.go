// Package destination is all that the dispatcher knows about sending. It turns a stored
// webhook into a [Target], which signs an event and hands it to the webhook's kind of
// [Destination]. Each kind has a folder here. The package knows nothing of retries or queues.
//
// Start at [Opener.Open] and [Target.Send].
package destination

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/destination/kafkadest"
	"github.com/redial-webhooks/redial/internal/destination/sqsdest"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Destination is the place where one webhook's messages go.
type Destination interface {
	// Send tries once to hand over a message. It returns within the message's timeouts,
	// connects only through an [egress.Dialer], and reports every failure as an outcome
	// with a class. It is safe for concurrent use, and does not modify the message.
	Send(context.Context, webhook.Message) webhook.Outcome
}

// Config holds what an [Opener] works with.
type Config struct {
	Keys      *keyring.Keyring
	Dialer    egress.Dialer
	UserAgent string           // Empty means [httpdest.DefaultUserAgent].
	Roles     *sqsdest.Roles   // Nil means that no role is assumed.
	Now       func() time.Time // Says when a token has ended.
}

// An Opener makes targets, and holds the connections that they share. It is safe for
// concurrent use.
type Opener struct {
	keys  *keyring.Keyring
	http  *httpdest.Clients
	kafka *kafkadest.Producers
	roles *sqsdest.Roles
}

// NewOpener returns an opener.
func NewOpener(c Config) *Opener {
	return &Opener{keys: c.Keys, http: httpdest.NewClients(c.Dialer, c.UserAgent, c.Now), kafka: kafkadest.NewProducers(c.Dialer), roles: c.Roles}
}

// Close closes the idle connections.
func (o *Opener) Close() {
	o.http.Close()
	o.kafka.Close()
}

// Open decrypts a stored webhook and does the work that all its attempts have in common.
// It does no I/O. The target is good for as long as the row is unchanged.
func (o *Opener) Open(row store.Webhook) (*Target, error) {
	credentials, err := o.keys.Open(row.ID, row.Sealed())
	if err != nil {
		return nil, err
	}
	settings, err := row.DecodeSettings()
	if err != nil {
		return nil, err
	}
	credentials.Unmask(settings)
	signer, err := signature.NewSigner(settings.GetSignatures(), credentials)
	if err != nil {
		return nil, fmt.Errorf("webhook %s: %w", row.ID, err)
	}
	destination, err := o.destination(row, settings, credentials)
	if err != nil {
		return nil, fmt.Errorf("webhook %s: %w", row.ID, err)
	}
	return &Target{
		WebhookID:       row.ID,
		Kind:            row.Kind,
		URL:             row.Kind.Address(row.URL, settings),
		BodyFormat:      row.BodyFormat,
		Transform:       settings.GetTransform(),
		signer:          signer,
		obeysDirectives: signature.Has(settings.GetSignatures(), signature.Svix),
		destination:     destination,
	}, nil
}

// destination chooses by the webhook's kind. The settings are unmasked. A pull webhook has none.
func (o *Opener) destination(row store.Webhook, settings *webhook.Settings, credentials webhook.Credentials) (Destination, error) {
	if row.Kind == webhook.KindPull {
		return nil, nil
	}
	if row.Kind == webhook.KindKafka {
		return o.kafka.Topic(row.ID, settings)
	}
	client, err := o.http.For(row.ID, settings)
	if err != nil {
		return nil, err
	}
	if row.Kind == webhook.KindSQS {
		return sqsdest.New(client, o.roles, settings)
	}
	// A receiver that was written for another sender may read header names exactly as that one wrote them.
	headers := httpdest.Headers{Values: credentials.Headers, KeepCase: len(settings.GetSignatures()) > 0}
	return client.Receiver(httpdest.Endpoint{URL: row.URL, Password: credentials.URLPassword, Target: credentials.URLTarget}, headers)
}

// Copies returns how many times its own size a body may take again while it is being sent.
func Copies(kind webhook.Kind) int64 {
	switch kind {
	case webhook.KindSQS:
		return 6 // As a string, as the SDK's JSON, whose escapes can double it, and as the request.
	case webhook.KindKafka:
		return 2 // In the client's write buffer, with that buffer's room to grow.
	default:
		return 0
	}
}

// A Target is a webhook that is ready to be sent to. It is immutable, so it can be
// cached and shared, and it needs no closing.
type Target struct {
	WebhookID  string
	Kind       webhook.Kind
	URL        string // With any password or secret path masked, as the attempt log shows it.
	BodyFormat webhook.BodyFormat
	Transform  string // If it is not empty, it makes the body, and BodyFormat does not.

	signer          *signature.Signer
	obeysDirectives bool        // See [webhook.Directive].
	destination     Destination // Nil for a pull webhook, which is never sent to.
}

// A Request asks a [Target] for one attempt.
type Request struct {
	Event      webhook.Event
	DeliveryID string            // Empty for a test.
	Body       []byte            // The event as the target takes it. It is only read, so targets can share it.
	Stream     *io.SectionReader // If set, it has the same bytes, and Body is not kept once it is signed.
	Test       bool              // Marks the message as a test.
	Now        time.Time         // Decides which of the secrets that were rotated out still sign.
	Timeouts   webhook.Timeouts
}

// Send signs an event and makes one attempt to deliver it.
func (t *Target) Send(ctx context.Context, r Request) webhook.Outcome {
	start := time.Now()
	message := t.Message(r)
	if r.Stream != nil {
		message.Body, message.Stream = nil, r.Stream
	}
	outcome := t.destination.Send(ctx, message)
	outcome.Duration = time.Since(start)
	if !t.obeysDirectives {
		outcome.Directive = ""
	}
	return outcome
}

// Message returns what one attempt carries, whether it is sent or pulled.
func (t *Target) Message(r Request) webhook.Message {
	headers := t.signer.Sign(signature.Content{ID: r.Event.ID, Timestamp: time.Now(), Body: r.Body}, r.Now)
	if r.Test {
		headers = append(headers, webhook.Header{Name: "webhook-test", Value: "true"})
	}
	return webhook.Message{
		Headers:     headers,
		Body:        r.Body,
		Timeouts:    r.Timeouts,
		OrderingKey: r.Event.OrderingKey,
		DeliveryID:  cmp.Or(r.DeliveryID, r.Event.ID),
	}
}
