package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

var deliveryColumns = []column[*redialv1.Delivery]{
	{"DELIVERY", (*redialv1.Delivery).GetId},
	{"TRIGGER", (*redialv1.Delivery).GetTrigger},
	{"STATUS", (*redialv1.Delivery).GetStatus},
	{"ATTEMPTS", func(d *redialv1.Delivery) string { return fmt.Sprint(d.GetAttemptCount()) }},
	{"DETAIL", func(d *redialv1.Delivery) string {
		if next := d.GetNextAttemptAt(); next != nil {
			return "due " + timeText(next)
		}
		return cmp.Or(d.GetEndReason(), timeText(d.GetFinishedAt()))
	}},
}

func deliveryCount(n int32) string { return count(n, "delivery", "deliveries") }

// eventFilter holds the flags that narrow a webhook's history to some of its events.
type eventFilter struct {
	Event string `placeholder:"ID" help:"Only those of this event."`
	Type  string `placeholder:"TYPE" help:"Only those of exactly this type of event."`
}

type deliveries struct {
	webhookArg
	Status string `predictor:"delivery-status" placeholder:"STATUS" help:"Only those that are pending, delivered, failed or cancelled."`
	eventFilter
	window
	paging
	remote
}

func (deliveries) Help() string {
	return `Example:

	redial deliveries whk_… --status failed --since yesterday`
}

func (c *deliveries) Run(ctx context.Context, s *session) error {
	columns := slices.Concat([]column[*redialv1.Delivery]{
		{"EVENT", (*redialv1.Delivery).GetEventId},
		{"TYPE", (*redialv1.Delivery).GetEventType},
	}, deliveryColumns)
	return list(s.output, c.paging, columns, s.AllDeliveries(ctx, &redialv1.ListWebhookDeliveriesRequest{
		WebhookId: c.Webhook,
		Status:    strings.ToLower(c.Status),
		EventId:   c.Event,
		EventType: c.Type,
		Since:     c.Since.start(),
		Until:     c.Until.end(),
		PageSize:  c.pageSize(),
	}), "No deliveries.")
}

type resend struct {
	Delivery string `arg:"" help:"The delivery's id, dlv_…, from \"redial deliveries\"; or, with --to, an event's id."`
	To       string `placeholder:"WEBHOOK" help:"Send the event to this webhook, whatever its subscriptions and filter."`
	NoWait   bool   `help:"Only queue it, and do not wait for the receiver's answer."`
	remote
}

func (resend) Help() string {
	return `It gets one attempt, whether or not it was acknowledged before, and spends no quota.

Examples:

	redial resend dlv_…
	redial resend evt_… --to whk_…`
}

func (c *resend) queue(ctx context.Context, s *session) (*redialv1.Delivery, error) {
	switch isEvent := strings.HasPrefix(c.Delivery, "evt_"); {
	case isEvent && c.To == "":
		return nil, fail(exitInvalid, "an event needs --to and a webhook's id; list this event's webhooks with: redial events get %s", c.Delivery)
	case isEvent:
		res, err := s.Webhooks.SendWebhookEvent(ctx, &redialv1.SendWebhookEventRequest{WebhookId: c.To, EventId: c.Delivery})
		return res.GetDelivery(), err
	case c.To != "":
		return nil, fail(exitInvalid, "--to goes with an event's id, evt_…; a delivery is resent to its own webhook")
	}
	res, err := s.Webhooks.ResendWebhookDelivery(ctx, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: c.Delivery})
	return res.GetDelivery(), err
}

func (c *resend) Run(ctx context.Context, s *session) error {
	delivery, err := c.queue(ctx, s)
	if err != nil {
		return err
	}
	if c.NoWait {
		return s.show(delivery)
	}
	noteWait(ctx, s, delivery.GetWebhookId(), delivery.GetId())
	for delivery.GetStatus() == "pending" {
		if err := tick(ctx); err != nil {
			return err
		}
		res, err := s.Webhooks.GetWebhookDelivery(ctx, &redialv1.GetWebhookDeliveryRequest{DeliveryId: delivery.GetId()})
		if err != nil {
			return err
		}
		delivery = res.GetDelivery()
	}
	res, err := s.Webhooks.ListWebhookAttempts(ctx, &redialv1.ListWebhookAttemptsRequest{WebhookId: delivery.GetWebhookId(), DeliveryId: delivery.GetId()})
	if err != nil {
		return err
	}
	if len(res.GetAttempts()) == 0 {
		return fail(exitRefused, "%s was %s before it was sent: %s", delivery.GetId(), delivery.GetStatus(), delivery.GetEndReason())
	}
	return showAttempt(s.output, res.GetAttempts()[0])
}
