package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type callerKey struct{}

func callerOf(ctx context.Context) webhook.Caller {
	caller, _ := ctx.Value(callerKey{}).(webhook.Caller) // The zero Caller may do nothing.
	return caller
}

// identify runs before the body is read, so a stranger's request costs nothing.
func identify(c Config) connect.RequestGateFunc {
	return func(ctx context.Context, spec connect.Spec, _ connect.Peer, header http.Header) (context.Context, error) {
		if isPublicRead(ctx, spec) {
			return context.WithValue(ctx, callerKey{}, publicReader), nil
		}
		caller, err := c.Authorizer.Identify(ctx, webhook.BearerToken(header.Get("Authorization")))
		if err == nil {
			err = account.CheckScope(caller, actionOf(spec))
		}
		if err != nil {
			return nil, report(ctx, c, spec, err)
		}
		return context.WithValue(ctx, callerKey{}, caller), nil
	}
}

// implyOrganization fills in the organization_id that its own token may leave out.
func implyOrganization() connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			if id := callerOf(ctx).OrganizationID; id != "" {
				for _, part := range partsWithOrganization(req) {
					if m := part.ProtoReflect(); part.GetOrganizationId() == "" {
						m.Set(m.Descriptor().Fields().ByName("organization_id"), protoreflect.ValueOfString(id))
					}
				}
			}
			return next(ctx, req)
		}
	}
}

type withOrganization interface {
	proto.Message
	GetOrganizationId() string
}

func partsWithOrganization(req connect.AnyRequest) []withOrganization {
	switch m := req.Any().(type) {
	case *redialv1.PublishEventsRequest:
		return list.Map(m.GetEvents(), func(event *redialv1.PublishEventRequest) withOrganization { return event })
	case withOrganization:
		return []withOrganization{m}
	}
	return nil
}

// authorize describes a request to the authorizer, by the names of its fields.
func authorize(a *account.Authorizer) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			action := actionOf(req.Spec())
			_, revealsSecret := req.Any().(*redialv1.GetWebhookSecretRequest)
			action.Harmless = req.Spec().IdempotencyLevel == connect.IdempotencyNoSideEffects && !revealsSecret
			action.Organizations = list.Map(partsWithOrganization(req), withOrganization.GetOrganizationId)
			// Beside a webhook's id, any other is looked for only within that webhook's organization.
			switch m := req.Any().(type) {
			case interface{ GetWebhookId() string }:
				action.Thing, action.ID = "webhook", m.GetWebhookId()
			case interface{ GetDeliveryId() string }:
				action.Thing, action.ID = "delivery", m.GetDeliveryId()
			case interface{ GetReplayId() string }:
				action.Thing, action.ID = "replay", m.GetReplayId()
			case interface{ GetEventId() string }:
				if m.GetEventId() != "" { // A preview may name no event.
					action.Thing, action.ID = "event", m.GetEventId()
				}
			}
			if m, ok := req.Any().(webhookRequest); ok {
				change, err := unpackWebhookChange(m)
				if err != nil {
					return nil, err
				}
				action.SetsPolicy, action.MaxInFlight = change.Policy != nil, m.GetMaxInFlight()
				action.SetsExternalID = change.ExternalID != nil
			}
			switch m := req.Any().(type) {
			case *redialv1.CreateWebhookRequest:
				action.Creates = webhook.KindOf(m)
			case *redialv1.CreatePortalLinkRequest:
				action.Grants = webhook.PortalScope(m.GetReadOnly())
			case *redialv1.CreateApiKeyRequest:
				action.MakesKey = webhook.Scope(m.GetScope())
			case *redialv1.RevokeApiKeyRequest:
				action.RevokesKey = m.GetApiKeyId()
			}
			if err := a.Authorize(ctx, callerOf(ctx), action); err != nil {
				return nil, err
			}
			return next(ctx, req)
		}
	}
}
