// Package kafkatest gives a test a Kafka cluster on loopback. The cluster is kfake, which
// speaks Kafka's protocol from the test's own process. It stands apart from testenv so that
// only the tests that need a broker link one.
//
// Start at [New].
package kafkatest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// Topic is the topic that a cluster starts with.
const Topic = "orders"

// A Cluster has [Topic], with three partitions.
type Cluster struct {
	*kfake.Cluster
	Settings *redialv1.KafkaSettings // For a webhook that writes to it.

	tb     testing.TB
	reader []kgo.Opt
}

// New starts a cluster of one broker, unless the options say otherwise.
func New(tb testing.TB, options ...kfake.Opt) *Cluster {
	tb.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(3, Topic)}, options...)...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(cluster.Close)
	return &Cluster{Cluster: cluster, Settings: &redialv1.KafkaSettings{Brokers: cluster.ListenAddrs(), Topic: Topic}, tb: tb}
}

// NewSecured is [New] for a cluster that wants TLS and a login. Its certificate is from the authority.
func NewSecured(tb testing.TB, authority *testenv.Certificate, mechanism, password string) *Cluster {
	tb.Helper()
	server := &tls.Config{Certificates: []tls.Certificate{authority.Issue("broker", authority.Leaf.NotAfter).Certificate}}
	c := New(tb, kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser(mechanism, "redial", password), kfake.Superuser("PLAIN", "reader", "reader"))
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(authority.Leaf)
	c.reader = []kgo.Opt{kgo.DialTLSConfig(trusting), kgo.SASL(plain.Auth{User: "reader", Pass: "reader"}.AsMechanism())}
	c.Settings.Tls = true
	c.Settings.SaslMechanism, c.Settings.Username, c.Settings.Password = mechanism, "redial", password
	return c
}

// Messages reads all of [Topic]. Each partition's messages are in their order.
func (c *Cluster) Messages() (messages []testenv.BrokerMessage) {
	c.tb.Helper()
	var count int64
	for _, partition := range c.PartitionInfos(Topic) {
		count += partition.HighWatermark
	}
	reader, err := kgo.NewClient(append(c.reader, kgo.SeedBrokers(c.ListenAddrs()...), kgo.ConsumeTopics(Topic), kgo.DisableFetchSessions(), kgo.DisableClientMetrics())...)
	if err != nil {
		c.tb.Fatal(err)
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(c.tb.Context(), testenv.Patience)
	defer cancel()
	for int64(len(messages)) < count {
		fetched := reader.PollFetches(ctx)
		if err := fetched.Err(); err != nil {
			c.tb.Fatal(err)
		}
		for record := range fetched.RecordsAll() {
			header := make(http.Header)
			for _, h := range record.Headers {
				header.Add(h.Key, string(h.Value))
			}
			request := testenv.Request{ID: header.Get("Webhook-Id"), Header: header, Body: record.Value}
			messages = append(messages, testenv.BrokerMessage{Request: request, Key: string(record.Key)})
		}
	}
	return messages
}

// Gate has a function decide on each write, and it may block until its context ends. A
// write that it refuses gets the error of a cluster that has lost its replicas.
func (c *Cluster) Gate(admit func(context.Context) bool) {
	c.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		admitted := make(chan bool, 1)
		c.SleepControl(func() { admitted <- admit(c.tb.Context()) })
		if <-admitted {
			return nil, nil, false
		}
		refusal := request.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
			for _, p := range topic.Partitions {
				refused := kmsg.NewProduceResponseTopicPartition()
				refused.Partition, refused.ErrorCode = p.Partition, kerr.NotEnoughReplicas.Code
				answer.Partitions = append(answer.Partitions, refused)
			}
			refusal.Topics = append(refusal.Topics, answer)
		}
		return refusal, nil, true
	})
}
