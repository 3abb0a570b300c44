package console

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/internal/webhook/durations"
)

const paused = "paused"

// A hook is a webhook, as a Webhook or a Backlog describes it.
type hook interface {
	GetDescription() string
	GetUrl() string
	GetKind() string
	GetStatus() string
	GetFailingSince() *timestamppb.Timestamp
	GetLastFailure() string
	GetLastStatusCode() int32
	GetPausedAt() *timestamppb.Timestamp
	GetPauseReason() string
	GetPausedBy() string
}

// destinations says where the kinds of webhook that have no URL send.
var destinations = map[string]string{"pull": "A consumer that pulls", "sqs": "An Amazon SQS queue", "kafka": "A Kafka topic"}

func destinationOf(h hook) string { return cmp.Or(h.GetUrl(), destinations[h.GetKind()], h.GetKind()) }

// addressOf is [destinationOf] with a queue's URL or a topic's name, where those are known.
func addressOf(h hook) string {
	if full, ok := h.(webhook.Addressee); ok && webhook.KindOf(full) != webhook.KindPull {
		return webhook.AddressOf(full)
	}
	return destinationOf(h)
}

func nameOf(h hook) string { return cmp.Or(h.GetDescription(), addressOf(h)) }

// saidIn returns what the receiver said of an attempt, or else what went wrong.
func saidIn(a *redialv1.Attempt) string {
	const longest = 300
	text := a.GetError()
	if text == "" || a.GetFailureReason() == string(webhook.FailureHTTPStatus) {
		text = a.GetResponseBody()
	}
	if utf8.RuneCountInString(text) > longest {
		return string([]rune(text)[:longest]) + "…"
	}
	return text
}

// causeOf names a webhook's latest failure, and is empty if the webhook is not failing.
func causeOf(h hook) string {
	if h.GetLastFailure() == "" {
		return ""
	}
	if webhook.FailureReason(h.GetLastFailure()).MeansNoToken(webhook.Kind(h.GetKind())) {
		return web.NoToken
	}
	return web.Answer(&redialv1.FailureCause{FailureReason: h.GetLastFailure(), ResponseStatusCode: h.GetLastStatusCode()})
}

// commonCause names a failure that webhooks of any kind may have in common.
func commonCause(o web.Outcome) string {
	if o.GetFailureReason() == string(webhook.FailureAuthentication) {
		return web.NoToken + ", or refused by a broker"
	}
	return web.Answer(o)
}

// pauserOf says who paused a webhook. It completes "Paused by".
func pauserOf(h hook) string {
	switch webhook.PauseReason(h.GetPauseReason()) {
	case webhook.PausedFailing:
		return "a pause rule"
	case webhook.PausedByReceiver:
		return "its receiver"
	default:
		return cmp.Or(h.GetPausedBy(), "someone")
	}
}

// rewordings name a form's fields by their labels, where the API's refusals name its own.
var rewordings = []web.Rewording{
	web.Say(`^(policy: )?give retry_delays, or .*`, "Give the waits before each retry, or tick “Make only one attempt”"),
	web.Say(`^(policy: )?give either retry_delays .*`, "Leave the waits empty, or untick “Make only one attempt”"),
	web.Say(`^since_success is valid only .*`, "a time without a success needs a number of failed deliveries beside it"),
	web.Say(`^set failing_for or failed_deliveries`, "a rule needs a time of failing, or a number of failed deliveries"),
}

var limits = map[string]string{
	"window":   "Its limit on requests in flight",
	"rate":     "Its rate limit",
	"ordering": "An earlier event of the same key",
	"hold":     "A hold",
	"consumer": "Its consumer",
}

// limitOf says what keeps a webhook's due deliveries waiting.
func limitOf(b *redialv1.Backlog) string { return cmp.Or(limits[b.GetLimitedBy()], b.GetLimitedBy()) }

// deliveries writes a number of deliveries, whose plural [web.Counted] does not know.
func deliveries(n int32) string {
	if n == 1 {
		return "1 delivery"
	}
	return web.Grouped(n) + " deliveries"
}

func (v *visit) ago(t *timestamppb.Timestamp) string { return web.Relative(t.AsTime(), v.Now()) }

// items splits a field that lists things which may have spaces in them.
func items(text string) (found []string) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			found = append(found, item)
		}
	}
	return found
}

// durationIn reads a length of time that was typed in a field. It returns nil for no text.
func durationIn(f *web.Form, field, text string) *durationpb.Duration {
	if text == "" {
		return nil
	}
	d, err := durations.Parse(text)
	if err != nil {
		f.Fault(field, err.Error())
	}
	return durationpb.New(d)
}
