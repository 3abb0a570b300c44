package testenv

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// CreatePullWebhook is [API.CreateWebhook] for the kind pull.
func (a *API) CreatePullWebhook(organizationID string, options ...func(*redialv1.CreateWebhookRequest)) (id, secret string) {
	a.tb.Helper()
	return a.CreateWebhook(organizationID, "", append(options, func(req *redialv1.CreateWebhookRequest) { req.Kind = "pull" })...)
}

// Pull leases up to count deliveries for ten minutes, without waiting.
func (a *API) Pull(webhookID string, count int32) []*redialv1.PulledMessage {
	a.tb.Helper()
	req := &redialv1.PullDeliveriesRequest{WebhookId: webhookID, MaxCount: count, Lease: durationpb.New(10 * time.Minute)}
	return Call(a.tb, a.Webhooks.PullDeliveries, req).GetMessages()
}

// Ack acknowledges pulled messages, and returns the ack ids that were stale.
func (a *API) Ack(webhookID string, messages ...*redialv1.PulledMessage) (stale []string) {
	a.tb.Helper()
	req := &redialv1.SettleDeliveriesRequest{WebhookId: webhookID}
	for _, m := range messages {
		req.Acks = append(req.Acks, m.GetAckId())
	}
	return Call(a.tb, a.Webhooks.SettleDeliveries, req).GetStale()
}

// Fail reports pulled messages as failed, and returns the ack ids that were stale.
func (a *API) Fail(webhookID, cause string, messages ...*redialv1.PulledMessage) (stale []string) {
	a.tb.Helper()
	req := &redialv1.SettleDeliveriesRequest{WebhookId: webhookID}
	for _, m := range messages {
		req.Failures = append(req.Failures, &redialv1.PullFailure{AckId: m.GetAckId(), Error: cause})
	}
	return Call(a.tb, a.Webhooks.SettleDeliveries, req).GetStale()
}
