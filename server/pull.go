package server

import (
	"context"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (s webhookService) PullDeliveries(ctx context.Context, req *redialv1.PullDeliveriesRequest) (*redialv1.PullDeliveriesResponse, error) {
	messages, paused, err := s.Dispatcher.Pull(ctx, dispatch.Pull{
		WebhookID: req.GetWebhookId(),
		MaxCount:  req.GetMaxCount(),
		Wait:      req.GetWait().AsDuration(),
		Lease:     req.GetLease().AsDuration(),
		Caller:    puller{exchangeOf(ctx), s.Authorizer},
	})
	if err != nil {
		return nil, err
	}
	return &redialv1.PullDeliveriesResponse{Messages: list.Map(messages, packPulledMessage), Paused: paused}, nil
}

func (s webhookService) SettleDeliveries(ctx context.Context, req *redialv1.SettleDeliveriesRequest) (*redialv1.SettleDeliveriesResponse, error) {
	failures := list.Map(req.GetFailures(), func(f *redialv1.PullFailure) dispatch.PullFailure {
		return dispatch.PullFailure{AckID: f.GetAckId(), Error: f.GetError()}
	})
	stale, err := s.Dispatcher.SettlePulled(ctx, req.GetWebhookId(), req.GetAcks(), failures)
	if err != nil {
		return nil, err
	}
	return &redialv1.SettleDeliveriesResponse{Stale: stale}, nil
}

// A puller is the [dispatch.Puller] of a call.
type puller struct {
	*exchange
	authorizer *account.Authorizer
}

func (p puller) Sleep() error { return codeIntakeError(p.call.Park()) }

// Wake checks the token again, since it may have been revoked during the wait.
func (p puller) Wake(ctx context.Context) error {
	_, err := p.authorizer.Identify(ctx, webhook.BearerToken(p.request.Header.Get("Authorization")))
	return err
}

func (p puller) Reserve(ctx context.Context, bytes int, patience time.Duration) error {
	return codeIntakeError(p.call.AwaitAnswer(ctx, bytes, patience))
}

func packPulledMessage(m dispatch.PulledMessage) *redialv1.PulledMessage {
	headers := make(map[string]string, len(m.Headers))
	for _, h := range m.Headers {
		headers[h.Name] = h.Value
	}
	return &redialv1.PulledMessage{AckId: m.AckID, DeliveryId: m.DeliveryID, EventId: m.EventID, Headers: headers, Body: string(m.Body)}
}
