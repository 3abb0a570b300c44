package e2e

import (
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func (s *scene) createKey(organizationID, scope string) *redialv1.CreateApiKeyResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: organizationID, Name: "a key", Scope: scope})
}

func (s *scene) portalToken(readOnly bool) string {
	s.t.Helper()
	return testenv.Call(s.t, s.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme", ReadOnly: readOnly}).GetToken()
}

func expectDead(t *testing.T, api *testenv.API) {
	t.Helper()
	testenv.Refused(t, connect.CodeUnauthenticated, api.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{})
}

func TestAKeyIsStoredHashedAndDiesAtOnceOnEveryNode(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	key := s.createKey("acme", "read")
	elsewhere := s.AddNode().API.As(key.GetToken())
	listed := func() []string {
		return column(testenv.Call(t, s.Organizations.ListApiKeys, &redialv1.ListApiKeysRequest{OrganizationId: "acme"}).GetApiKeys(), (*redialv1.ApiKey).GetId)
	}
	expectSet(t, "tables that hold a token", append(s.TablesHolding(key.GetToken()), s.TablesHolding(s.portalToken(false))...))
	expectSet(t, "keys", listed(), key.GetApiKey().GetId())
	elsewhere.Webhook(s.hook)

	testenv.Call(t, s.Organizations.RevokeApiKey, &redialv1.RevokeApiKeyRequest{ApiKeyId: key.GetApiKey().GetId()})

	expectDead(t, elsewhere)
	expectSet(t, "keys left", listed())
}

func TestAPortalTokenExpires(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	link := testenv.Call(t, s.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme", Ttl: durationpb.New(time.Minute)})
	visitor := s.As(link.GetToken())
	expect(t, "the expiry", link.GetExpiresAt().AsTime(), opening.Add(time.Minute))
	expect(t, "the link is under /portal/", strings.HasPrefix(link.GetUrl(), s.URL+"/portal/"), true)

	s.advance(time.Minute - instant)
	visitor.Webhook(s.hook)
	s.advance(instant)
	expectDead(t, visitor)
}

func TestTokensDieWithTheirOrganization(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	key, visitor := s.As(s.createKey("acme", "manage").GetToken()), s.As(s.portalToken(false))

	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
	expectDead(t, key)
	s.Settle()
	s.CreateOrganization("acme")

	expectDead(t, key)
	expectDead(t, visitor)
}

func TestTokensThatWouldReachTooFarAreNotIssued(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	for _, req := range []*redialv1.CreateApiKeyRequest{{Scope: "manage"}, {Scope: "read"}, {Scope: "admin"}, {OrganizationId: "operator", Scope: "read"}} {
		testenv.Refused(t, connect.CodeInvalidArgument, env.Organizations.CreateApiKey, req)
	}
	testenv.Refused(t, connect.CodeInvalidArgument, env.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "operator"})
	testenv.Refused(t, connect.CodeNotFound, env.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "nobody"})
}

func TestAnOrganizationsTokenImpliesItsID(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	id, _ := s.As(s.portalToken(false)).CreateWebhook("", s.receiver.URL)
	s.As(s.createKey("acme", "publish").GetToken()).Publish("", "a.b", "{}")
	s.Settle()

	expect(t, "the webhook's organization", s.Webhook(id).GetOrganizationId(), "acme")
	expect(t, "requests", len(s.arrivals()), 2)
}

func TestACustomerCannotChooseAPolicyOrAWiderWindow(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	customer := s.As(s.portalToken(false)).Webhooks

	for _, req := range []*redialv1.UpdateWebhookRequest{
		{Policy: new("strict")},
		{Policy: new("")},
		{UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"policy"}}},
		{MaxInFlight: new(int32(33))},
	} {
		req.WebhookId = s.hook
		testenv.Refused(t, connect.CodePermissionDenied, customer.UpdateWebhook, req)
	}
	testenv.Refused(t, connect.CodePermissionDenied, customer.CreateWebhook, &redialv1.CreateWebhookRequest{Url: s.receiver.URL, Events: []string{"*"}, Policy: "strict"})
	testenv.Call(t, customer.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, MaxInFlight: new(int32(32))})
}

func TestACustomersCostlyCallsAreLimited(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	customer, preview := s.As(s.portalToken(false)).Webhooks, &redialv1.PreviewWebhookReplayRequest{WebhookId: s.hook}
	spend := func(allowed int) {
		for range allowed {
			testenv.Call(t, customer.PreviewWebhookReplay, preview)
		}
		err := testenv.Refused(t, connect.CodeResourceExhausted, customer.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook})
		expectMention(t, err.Error(), "10 a second")
	}

	spend(100)
	s.advance(time.Second)
	spend(10)
	expect(t, "the admin's test", s.sendTest().GetStatus(), "delivered")
}
