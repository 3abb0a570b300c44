package account

import "github.com/redial-webhooks/redial/internal/webhook"

// checkKind refuses a change that gives a webhook what only HTTP requests have, unless it
// is of that kind. It also refuses a new HTTP webhook with no URL.
func (d *draft) checkKind(c WebhookChange) error {
	switch {
	case d.Kind == webhook.KindHTTP && d.URL == "" && c.URL == nil:
		return webhook.Invalid("url", "value is required")
	case d.Kind == webhook.KindHTTP:
		return nil
	case c.URL != nil && *c.URL != "":
		return d.onlyFor(webhook.KindHTTP, "url")
	case c.Headers != nil && len(*c.Headers) > 0:
		return d.onlyFor(webhook.KindHTTP, "headers")
	}
	return nil
}

// onlyFor refuses a field that belongs to another kind of webhook than the draft's.
func (d *draft) onlyFor(kind webhook.Kind, field string) error {
	return webhook.Invalid(field, "is only for a webhook of the kind %s, and this one's kind is %s; leave it out", kind, d.Kind)
}

// checkBroker checks the settings of the kinds that send to a message broker.
func (d *draft) checkBroker() error {
	switch {
	case d.Settings.GetSqs() != nil && d.Kind != webhook.KindSQS:
		return d.onlyFor(webhook.KindSQS, "sqs")
	case d.Settings.GetKafka() != nil && d.Kind != webhook.KindKafka:
		return d.onlyFor(webhook.KindKafka, "kafka")
	case d.Kind == webhook.KindSQS, d.Kind == webhook.KindKafka:
		return webhook.Invalid("kind", "this release cannot send to %s", d.Kind)
	}
	return nil
}
