package server

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The rest of webhookService is in deliveries.go and replays.go.
type webhookService struct{ Config }

func (s webhookService) CreateWebhook(ctx context.Context, req *redialv1.CreateWebhookRequest) (*redialv1.CreateWebhookResponse, error) {
	wanted, err := unpackNewWebhook(req, callerOf(ctx))
	if err != nil {
		return nil, err
	}
	hook, secret, err := s.Accounts.CreateWebhook(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return &redialv1.CreateWebhookResponse{Webhook: packWebhook(hook, callerOf(ctx)), Secret: revealTo(callerOf(ctx), secret)}, nil
}

func (s webhookService) GetWebhook(ctx context.Context, req *redialv1.GetWebhookRequest) (*redialv1.GetWebhookResponse, error) {
	hook, err := s.Accounts.Webhook(ctx, req.GetWebhookId())
	if err != nil {
		return nil, err
	}
	return &redialv1.GetWebhookResponse{Webhook: packWebhook(hook, callerOf(ctx))}, nil
}

func (s webhookService) ListWebhooks(ctx context.Context, req *redialv1.ListWebhooksRequest) (*redialv1.ListWebhooksResponse, error) {
	fetch := func(page webhook.Page) ([]webhook.Webhook, error) {
		return s.Accounts.Webhooks(ctx, req.GetOrganizationId(), req.GetExternalId(), webhook.Status(req.GetStatus()), page)
	}
	pack := func(w webhook.Webhook) *redialv1.Webhook { return packWebhook(w, callerOf(ctx)) }
	webhooks, next, err := paginate(req, fetch, func(w webhook.Webhook) string { return w.ID }, pack)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListWebhooksResponse{Webhooks: webhooks, NextPageToken: next}, nil
}

func (s webhookService) UpdateWebhook(ctx context.Context, req *redialv1.UpdateWebhookRequest) (*redialv1.UpdateWebhookResponse, error) {
	change, err := unpackWebhookChange(req)
	if err != nil {
		return nil, err
	}
	hook, err := s.Accounts.UpdateWebhook(ctx, req.GetWebhookId(), req.GetEtag(), change)
	if err != nil {
		return nil, err
	}
	return &redialv1.UpdateWebhookResponse{Webhook: packWebhook(hook, callerOf(ctx))}, nil
}

func (s webhookService) DeleteWebhook(ctx context.Context, req *redialv1.DeleteWebhookRequest) (*redialv1.DeleteWebhookResponse, error) {
	if err := s.Accounts.DeleteWebhook(ctx, req.GetWebhookId()); err != nil {
		return nil, err
	}
	return &redialv1.DeleteWebhookResponse{}, nil
}

func (s webhookService) GetWebhookSecret(ctx context.Context, req *redialv1.GetWebhookSecretRequest) (*redialv1.GetWebhookSecretResponse, error) {
	signing, err := s.Accounts.Signing(ctx, req.GetWebhookId())
	if err != nil {
		return nil, err
	}
	return &redialv1.GetWebhookSecretResponse{
		Secret:             signing.Secret.Reveal(),
		StandardSecret:     signing.Secret.Standard(),
		PublicKey:          signing.PublicKey,
		OldSecretsExpireAt: list.Map(signing.OldExpiries, timestamppb.New),
	}, nil
}

func (s webhookService) RotateWebhookSecret(ctx context.Context, req *redialv1.RotateWebhookSecretRequest) (*redialv1.RotateWebhookSecretResponse, error) {
	overlap := webhook.DefaultOverlap
	if req.GetOverlap() != nil {
		overlap = req.GetOverlap().AsDuration()
	}
	done, err := s.Accounts.RotateSecret(ctx, req.GetWebhookId(), account.RotationRequest{
		Secret: req.GetSecret(), Overlap: overlap, RequestID: req.GetRequestId(), DryRun: req.GetDryRun(),
	})
	if err != nil {
		return nil, err
	}
	res := &redialv1.RotateWebhookSecretResponse{ShortenedOverlaps: list.Map(done.Shortened, timestamppb.New)}
	if !req.GetDryRun() {
		res.Secret = revealTo(callerOf(ctx), done.Secret)
	}
	return res, nil
}

// revealTo returns a secret's text, or "" to a caller who may set secrets and not read them.
func revealTo(reader webhook.Caller, secret webhook.Secret) string {
	if !reader.Scope.SeesSecrets() {
		return ""
	}
	return secret.Reveal()
}

// A webhookRequest creates or updates a webhook.
type webhookRequest interface {
	proto.Message
	GetExternalId() string
	GetUrl() string
	GetSecretUrl() bool
	GetDescription() string
	GetEvents() []string
	GetFilter() string
	GetOrdered() bool
	GetRateLimit() float64
	GetHeaders() map[string]string
	GetBodyFormat() string
	GetPolicy() string
	GetMaxInFlight() int32
	GetStatus() string
}

func unpackNewWebhook(req *redialv1.CreateWebhookRequest, by webhook.Caller) (account.NewWebhook, error) {
	change, err := unpackWebhookChange(req)
	return account.NewWebhook{
		WebhookChange:  change,
		OrganizationID: req.GetOrganizationId(),
		Kind:           webhook.KindOf(req),
		Secret:         req.GetSecret(),
		RequestID:      req.GetRequestId(),
		NoSignatures:   req.GetNoSignatures(),
		HidesSecret:    !by.Scope.SeesSecrets(),
		ByOwnToken:     by.OrganizationID != "",
	}, err
}

func unpackWebhookChange(req webhookRequest) (account.WebhookChange, error) {
	w, err := writtenBy(req)
	if w["status"] && req.GetStatus() == "" {
		err = webhook.Invalid("status", "is named in update_mask, so it must be active or paused")
	}
	return account.WebhookChange{
		ExternalID:  ifWritten(w, "external_id", req.GetExternalId()),
		URL:         ifWritten(w, "url", req.GetUrl()),
		SecretURL:   ifWritten(w, "secret_url", req.GetSecretUrl()),
		Description: ifWritten(w, "description", req.GetDescription()),
		Events:      ifWritten(w, "events", req.GetEvents()),
		Filter:      ifWritten(w, "filter", req.GetFilter()),
		Ordered:     ifWritten(w, "ordered", req.GetOrdered()),
		RateLimit:   ifWritten(w, "rate_limit", req.GetRateLimit()),
		Headers:     ifWritten(w, "headers", req.GetHeaders()),
		BodyFormat:  ifWritten(w, "body_format", webhook.BodyFormat(req.GetBodyFormat())),
		Policy:      ifWritten(w, "policy", req.GetPolicy()),
		MaxInFlight: ifWritten(w, "max_in_flight", req.GetMaxInFlight()),
		Status:      ifWritten(w, "status", webhook.Status(req.GetStatus())),

		WriteSettings: writeSettings(req, w),
	}, err
}

func packWebhook(w webhook.Webhook, reader webhook.Caller) *redialv1.Webhook {
	headers := make(map[string]string, len(w.HeaderNames))
	for _, name := range w.HeaderNames {
		headers[name] = webhook.Mask
	}
	packed := &redialv1.Webhook{
		Id:             w.ID,
		OrganizationId: w.OrganizationID,
		ExternalId:     w.ExternalID,
		Kind:           string(w.Kind),
		Url:            w.URL,
		SecretUrl:      webhook.SecretURLSetting(w.URL),
		Description:    w.Description,
		Events:         w.Events,
		Filter:         w.Filter,
		Ordered:        w.Ordered,
		RateLimit:      w.RateLimit,
		Headers:        headers,
		BodyFormat:     string(w.BodyFormat),
		Status:         string(w.Status),
		PauseReason:    string(w.PauseReason),
		Policy:         w.Policy,
		MaxInFlight:    w.MaxInFlight,
		PausedAt:       packTime(w.PausedAt),
		FailingSince:   packTime(w.FailingSince),
		LastSuccessAt:  packTime(w.LastSuccessAt),
		LastFailure:    string(w.LastFailure),
		LastStatusCode: w.LastStatusCode,
		PausedBy:       w.Pause.SeenBy(reader).Actor,
		HeldSince:      packTime(w.HeldSince),
		ExpiredCount:   w.ExpiredCount,
		LastExpiredAt:  packTime(w.LastExpiredAt),
		CreatedAt:      timestamppb.New(w.CreatedAt),
		UpdatedAt:      timestamppb.New(w.UpdatedAt),
		Etag:           w.Etag,
	}
	if !reader.Scope.Covers(webhook.ScopeRead) {
		packed.LastFailure, packed.LastStatusCode = "", 0 // They tell what the receiver answered.
	}
	proto.Merge(packed, w.Settings)
	return packed
}
