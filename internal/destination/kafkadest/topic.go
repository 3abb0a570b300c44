// Package kafkadest is the Kafka kind of destination. It checks a topic's settings when they
// are saved, writes a message to the topic, and keeps each webhook's connections while they
// are in use.
//
// Start at [Topic.Send].
package kafkadest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Topic is one webhook's topic. It is immutable, and safe for concurrent use.
type Topic struct {
	producers *Producers
	settings  *redialv1.KafkaSettings
	dialer    egress.Dialer
	digest    [sha256.Size]byte // Of the webhook's id, and of the settings that concern its connections.
}

// Topic prepares the writes to a webhook's topic. The settings must be as [Check] left them, and unmasked.
func (p *Producers) Topic(webhookID string, settings *webhook.Settings) (_ *Topic, err error) {
	t := &Topic{producers: p, settings: settings.GetKafka(), dialer: p.dialer}
	if name := t.settings.GetSaslMechanism(); name != "" && mechanisms[name] == nil {
		return nil, fmt.Errorf("this node does not know the SASL mechanism %q; upgrade it", name)
	}
	if t.dialer.Identity, err = egress.ParseIdentity(settings.GetTls()); err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(&webhook.Settings{Id: webhookID, Kafka: t.settings, Tls: settings.GetTls()})
	t.digest = sha256.Sum256(encoded)
	return t, err
}

// Send writes one record, and waits until all of its partition's in-sync replicas have it.
func (t *Topic) Send(ctx context.Context, m webhook.Message) webhook.Outcome {
	if t.settings.GetSaslMechanism() != "" && t.settings.GetPassword() == "" {
		return webhook.Unanswered(webhook.FailureAuthentication, "the webhook has no kafka.password, which is dropped when a broker is added; give it again")
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, m.Timeouts.Connect+m.Timeouts.Response)
	defer cancel()
	p, err := t.producers.acquire(t, m.Timeouts)
	if err != nil {
		return webhook.Unanswered(webhook.FailureDestination, webhook.ErrorText(err.Error()))
	}

	written, err := p.produce(ctx, m, min(m.Size()+recordOverhead, sharedBytes))
	if tooLarge(err) {
		// Kafka refuses a whole batch, so only a record that goes alone is sure to be the cause.
		written, err = p.produce(ctx, m, sharedBytes)
	}
	// A producer that has failed is given up, or it would go on trying in the background.
	t.producers.release(p, err == nil || tooLarge(err))
	if err != nil {
		return t.failed(p.explain(err, start), m)
	}
	receipt := fmt.Appendf(nil, `{"partition":%d,"offset":%d}`, written.Partition, written.Offset)
	return webhook.Outcome{Class: webhook.ClassAccepted, Body: receipt}
}

func tooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

func newRecord(m webhook.Message) *kgo.Record {
	record := &kgo.Record{Value: m.Body, Headers: make([]kgo.RecordHeader, len(m.Headers))}
	if m.OrderingKey != "" { // An empty key is a key too, and would put all such events in one partition.
		record.Key = []byte(m.OrderingKey)
	}
	for i, h := range m.Headers {
		record.Headers[i] = kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)}
	}
	return record
}
