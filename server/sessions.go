package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (s organizationService) BeginSession(ctx context.Context, _ *redialv1.BeginSessionRequest) (*redialv1.BeginSessionResponse, error) {
	token, expiresAt, err := s.Accounts.BeginSession(ctx, callerOf(ctx))
	if err != nil {
		return nil, err
	}
	return &redialv1.BeginSessionResponse{Token: token, ExpiresAt: timestamppb.New(expiresAt)}, nil
}

func (s organizationService) EndSession(ctx context.Context, req *redialv1.EndSessionRequest) (*redialv1.EndSessionResponse, error) {
	if err := s.Accounts.EndSession(ctx, callerOf(ctx), req.GetEndLink()); err != nil {
		return nil, err
	}
	return &redialv1.EndSessionResponse{}, nil
}

func (s organizationService) ListSessions(ctx context.Context, req *redialv1.ListSessionsRequest) (*redialv1.ListSessionsResponse, error) {
	filter := account.SessionFilter{OrganizationID: req.GetOrganizationId(), Kind: webhook.TokenKind(req.GetKind()), AdminKeyMarks: s.Authorizer.AdminKeyMarks()}
	fetch := func(page webhook.Page) ([]webhook.APIKey, error) { return s.Accounts.Sessions(ctx, filter, page) }
	sessions, next, err := paginate(req, fetch, func(k webhook.APIKey) string { return k.ID }, packSession)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListSessionsResponse{Sessions: sessions, NextPageToken: next}, nil
}

func packSession(k webhook.APIKey) *redialv1.Session {
	return &redialv1.Session{
		Id:             k.ID,
		Kind:           string(k.Kind),
		OrganizationId: k.OrganizationID,
		Name:           k.Name,
		Scope:          string(k.Scope),
		CreatedAt:      timestamppb.New(k.CreatedAt),
		ExpiresAt:      packTime(k.ExpiresAt),
		LastUsedAt:     packTime(k.LastUsedAt),
		CreatedBy:      k.CreatedBy,
	}
}
