package webhook

import (
	"cmp"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A Kind says how a webhook's events reach their consumer. It is fixed at creation.
type Kind string

// The kinds of webhook.
const (
	KindHTTP  Kind = "http"  // Redial posts each event to a URL.
	KindPull  Kind = "pull"  // The consumer asks for its events.
	KindSQS   Kind = "sqs"   // Redial sends each event to an Amazon SQS queue.
	KindKafka Kind = "kafka" // Redial writes each event to a Kafka topic.
)

// An Addressee is a message of the API that says where a webhook's events go: the webhook
// itself, or the request that creates it.
type Addressee interface {
	GetKind() string
	GetUrl() string
	GetSqs() *redialv1.SqsSettings
	GetKafka() *redialv1.KafkaSettings
}

// KindOf returns a webhook's kind. A message that names none is about HTTP.
func KindOf(hook Addressee) Kind { return cmp.Or(Kind(hook.GetKind()), KindHTTP) }

// AddressOf says where a webhook's events go, as lists and the attempt log show it.
func AddressOf(hook Addressee) string { return KindOf(hook).Address(hook.GetUrl(), hook) }

// Address says where the webhook's events go, as [AddressOf] does.
func (w Webhook) Address() string { return w.Kind.Address(w.URL, w.Settings) }

// Address is [AddressOf] for a stored webhook, which keeps its URL apart from its [Settings].
func (k Kind) Address(url string, settings Addressee) string {
	switch k {
	case KindPull:
		return string(KindPull)
	case KindSQS:
		return settings.GetSqs().GetQueueUrl()
	case KindKafka:
		return "kafka://" + strings.Join(settings.GetKafka().GetBrokers(), ",") + "/" + settings.GetKafka().GetTopic()
	default:
		return url
	}
}
