package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/operate"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (s operationsService) HoldSending(ctx context.Context, req *redialv1.HoldSendingRequest) (*redialv1.HoldSendingResponse, error) {
	effect, err := s.Operations.Hold(ctx, req.GetOrganizationId(), req.GetReason(), req.GetDryRun())
	if err != nil {
		return nil, err
	}
	if !req.GetDryRun() {
		s.Log.InfoContext(ctx, "sending is held", "organization_id", req.GetOrganizationId(), "reason", req.GetReason())
	}
	return &redialv1.HoldSendingResponse{
		Hold:         packHold(effect.Hold),
		WebhookCount: packCount(effect.Webhooks),
		Pending:      packCount(effect.Pending),
		InFlight:     packCount(effect.InFlight),
	}, nil
}

func (s operationsService) ReleaseSending(ctx context.Context, req *redialv1.ReleaseSendingRequest) (*redialv1.ReleaseSendingResponse, error) {
	effect, err := s.Operations.Release(ctx, req.GetOrganizationId(), req.GetDryRun())
	if err != nil {
		return nil, err
	}
	if !req.GetDryRun() && effect.Hold != nil {
		s.Log.InfoContext(ctx, "a hold is released", "organization_id", req.GetOrganizationId(), "reason", req.GetReason())
	}
	return &redialv1.ReleaseSendingResponse{
		Hold:           packHold(effect.Hold),
		WebhookCount:   packCount(effect.Webhooks),
		Pending:        packCount(effect.Pending),
		RemainingHolds: packCount(effect.OtherHolds),
	}, nil
}

func (s operationsService) ListHolds(ctx context.Context, req *redialv1.ListHoldsRequest) (*redialv1.ListHoldsResponse, error) {
	fetch := func(page webhook.Page) ([]webhook.Hold, error) {
		return s.Operations.Holds(ctx, req.GetOrganizationId(), page)
	}
	holds, next, err := paginate(req, fetch, operate.HoldKey, func(h webhook.Hold) *redialv1.Hold { return packHold(&h) })
	if err != nil {
		return nil, err
	}
	return &redialv1.ListHoldsResponse{Holds: holds, NextPageToken: next}, nil
}

func packHold(h *webhook.Hold) *redialv1.Hold {
	if h == nil {
		return nil
	}
	return &redialv1.Hold{OrganizationId: h.OrganizationID, Reason: h.Reason, CreatedAt: timestamppb.New(h.CreatedAt)}
}
