package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (s webhookService) CreateWebhookReplay(ctx context.Context, req *redialv1.CreateWebhookReplayRequest) (*redialv1.CreateWebhookReplayResponse, error) {
	err := s.Recovery.RequestReplay(ctx, recovery.ReplayRequest{
		WebhookID:     req.GetWebhookId(),
		Period:        unpackPeriod(req),
		IncludeMissed: req.GetIncludeMissed(),
		RequestID:     req.GetRequestId(),
	})
	if err != nil {
		return nil, err
	}
	return &redialv1.CreateWebhookReplayResponse{}, nil
}

func (s webhookService) PreviewWebhookReplay(ctx context.Context, req *redialv1.PreviewWebhookReplayRequest) (*redialv1.PreviewWebhookReplayResponse, error) {
	preview, err := s.Recovery.PreviewReplay(ctx, recovery.ReplayRequest{
		WebhookID:     req.GetWebhookId(),
		Period:        unpackPeriod(req),
		IncludeMissed: req.GetIncludeMissed(),
	})
	if err != nil {
		return nil, err
	}
	return &redialv1.PreviewWebhookReplayResponse{
		Count:           preview.Count,
		Truncated:       preview.Truncated,
		Paused:          preview.Paused,
		OldestAvailable: timestamppb.New(preview.OldestAvailable),
		QuotaRemaining:  preview.QuotaRemaining,
	}, nil
}

func (s webhookService) RecoverWebhook(ctx context.Context, req *redialv1.RecoverWebhookRequest) (*redialv1.RecoverWebhookResponse, error) {
	owed, err := s.Recovery.Recover(ctx, req.GetWebhookId(), req.GetRequestId(), req.GetDryRun())
	if err != nil {
		return nil, err
	}
	res := &redialv1.RecoverWebhookResponse{Count: owed.Count, Oldest: packTime(owed.Oldest), Truncated: owed.Truncated, QuotaRemaining: owed.QuotaRemaining}
	if owed.Replay != nil {
		res.Replay = packReplay(*owed.Replay)
	}
	return res, nil
}

func (s webhookService) ListWebhookReplays(ctx context.Context, req *redialv1.ListWebhookReplaysRequest) (*redialv1.ListWebhookReplaysResponse, error) {
	fetch := func(page webhook.Page) ([]webhook.Replay, error) {
		return s.History.Replays(ctx, req.GetOrganizationId(), req.GetWebhookId(), page)
	}
	replays, next, err := paginate(req, fetch, func(r webhook.Replay) string { return r.ID }, packReplay)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListWebhookReplaysResponse{Replays: replays, NextPageToken: next}, nil
}

func (s webhookService) CancelWebhookReplay(ctx context.Context, req *redialv1.CancelWebhookReplayRequest) (*redialv1.CancelWebhookReplayResponse, error) {
	replay, err := s.Recovery.CancelReplay(ctx, req.GetReplayId())
	if err != nil {
		return nil, err
	}
	return &redialv1.CancelWebhookReplayResponse{Replay: packReplay(replay)}, nil
}

func packReplay(r webhook.Replay) *redialv1.Replay {
	return &redialv1.Replay{
		Id:               r.ID,
		WebhookId:        r.WebhookID,
		RequestId:        r.RequestID,
		Since:            timestamppb.New(r.Since),
		Until:            timestamppb.New(r.Until),
		IncludeMissed:    r.IncludeMissed,
		Status:           string(r.Status),
		Selected:         r.Selected,
		Delivered:        r.Delivered,
		Failed:           r.Failed,
		Cancelled:        r.Cancelled,
		AlreadyDelivered: r.AlreadyDelivered,
		Recovery:         r.Recovery,
		CancelledByPause: r.CancelledByPause,
		Truncated:        r.NextSince != nil,
		NextSince:        packTime(r.NextSince),
		CreatedAt:        timestamppb.New(r.CreatedAt),
	}
}
