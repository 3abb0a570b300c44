package e2e

import (
	"fmt"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestWhatIsNewTakesTheDefaultsAndKeepsThem(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	update := func(req *redialv1.UpdateDefaultsRequest) *redialv1.Defaults {
		return testenv.Call(t, s.Organizations.UpdateDefaults, req).GetDefaults()
	}
	create := func(req *redialv1.CreateWebhookRequest) string {
		req.OrganizationId, req.Events = "acme", []string{"*"}
		return testenv.Call(t, s.Webhooks.CreateWebhook, req).GetWebhook().GetId()
	}
	format := func(id string) string {
		hook := s.Webhook(id)
		return fmt.Sprint(hook.GetBodyFormat(), column(hook.GetSignatures(), (*redialv1.Signature).GetScheme))
	}
	builtIn := update(&redialv1.UpdateDefaultsRequest{})
	s.putPolicy(&redialv1.Policy{Name: "house", NoRetries: true})
	update(&redialv1.UpdateDefaultsRequest{
		BodyFormat: new("data"), Signatures: signatures("GitHub", "ed25519"), Policy: new("house"), MaxWebhooks: new(int32(7)),
		Retention: durationpb.New(time.Hour), OwedRetention: durationpb.New(2 * time.Hour), Validation: new("off"),
	})
	testenv.Refused(t, connect.CodeFailedPrecondition, s.Policies.DeletePolicy, &redialv1.DeletePolicyRequest{Name: "house"})
	for _, bad := range []*redialv1.UpdateDefaultsRequest{
		{Policy: new("absent")}, {Signatures: signatures("pgp")}, {Signatures: signatures("github", "github")},
		{Signatures: []*redialv1.Signature{{Scheme: "github", Header: "Host"}}},
		{Signatures: []*redialv1.Signature{{Scheme: "github", Header: "AWS.Signature"}}},
	} {
		testenv.Refused(t, connect.CodeInvalidArgument, s.Organizations.UpdateDefaults, bad)
	}
	seen := testenv.Call(t, s.As(s.portalToken(true)).Organizations.GetDefaults, &redialv1.GetDefaultsRequest{}).GetDefaults()
	expect(t, "a customer sees two fields", proto.Equal(seen, &redialv1.Defaults{BodyFormat: "data", Signatures: signatures("github", "ed25519")}), true)

	repeated := &redialv1.CreateWebhookRequest{Url: s.receiver.URL, RequestId: "r1", Secret: "text that only github takes"}
	want := map[string]string{
		s.hook:           "envelope[]",
		create(repeated): "data[github ed25519]",
		create(&redialv1.CreateWebhookRequest{Kind: "pull"}):                                                                "data[github ed25519]",
		create(&redialv1.CreateWebhookRequest{Url: s.receiver.URL, NoSignatures: true}):                                     "data[]",
		create(&redialv1.CreateWebhookRequest{Url: s.receiver.URL, BodyFormat: "envelope", Signatures: signatures("svix")}): "envelope[svix]",
	}
	forNotices, _ := s.CreateWebhook("operator", s.receiver.URL)
	want[forNotices] = "envelope[github ed25519]"
	first := create(repeated)
	expect(t, "it has a key pair", secretsOf(t, s.API, first).GetPublicKey() != "", true)
	organizations := map[string]*redialv1.CreateOrganizationRequest{
		"house 1h0m0s 2h0m0s 7": {OrganizationId: "plain"},
		"strict 1m0s 2h0m0s 9":  {OrganizationId: "own", Policy: "strict", Retention: durationpb.New(time.Minute), MaxWebhooks: 9},
		" 72h0m0s 720h0m0s 50":  {OrganizationId: "ignoring", IgnoreDefaults: true},
	}
	for _, req := range organizations {
		testenv.Call(t, s.Organizations.CreateOrganization, req)
	}

	all := []string{"body_format", "signatures", "retention", "owed_retention", "policy", "max_webhooks", "validation"}
	expect(t, "emptied defaults are Redial's own", proto.Equal(update(&redialv1.UpdateDefaultsRequest{UpdateMask: &fieldmaskpb.FieldMask{Paths: all}}), builtIn), true)

	expect(t, "the webhook of a repeat", create(repeated), first)
	repeated.BodyFormat = "envelope"
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhook, repeated), "RequestIdReused")
	for id, settings := range want {
		expect(t, "a webhook", format(id), settings)
	}
	for settings, req := range organizations {
		org := testenv.Call(t, s.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: req.GetOrganizationId(), Name: new("Edited")}).GetOrganization()
		expect(t, org.GetId(), fmt.Sprint(org.GetPolicy(), " ", org.GetRetention().AsDuration(), org.GetOwedRetention().AsDuration(), org.GetMaxWebhooks()), settings)
	}
}
