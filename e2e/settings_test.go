package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMetadataIsKeptReplacedAndEmptied(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	first, second := map[string]string{"uid": "ep_1", "région": ""}, map[string]string{"k": strings.Repeat("v", 4095)}
	s.CreateOrganization("globex", func(r *redialv1.CreateOrganizationRequest) { r.Metadata = first })
	s.hook, _ = s.CreateWebhook("globex", s.receiver.URL, func(r *redialv1.CreateWebhookRequest) { r.Metadata = first })

	for _, step := range []struct {
		write, want map[string]string
		mask        []string
	}{{want: first}, {write: second, want: second}, {mask: []string{"metadata"}}} {
		mask := &fieldmaskpb.FieldMask{Paths: step.mask}
		s.update(&redialv1.UpdateWebhookRequest{Description: new("edited"), Metadata: step.write, UpdateMask: mask})
		testenv.Call(t, s.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "globex", Metadata: step.write, UpdateMask: mask})

		org := testenv.Call(t, s.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: "globex"}).GetOrganization()
		listed := testenv.Call(t, s.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: "globex"}).GetWebhooks()[0]
		expect(t, "the organization's metadata", fmt.Sprint(org.GetMetadata()), fmt.Sprint(step.want))
		expect(t, "the webhook's metadata", fmt.Sprint(listed.GetMetadata()), fmt.Sprint(step.want))
	}

	many := make(map[string]string)
	for i := range 21 {
		many[fmt.Sprint(i)] = ""
	}
	for mention, metadata := range map[string]map[string]string{
		"4 KiB": {"k": strings.Repeat("é", 2048)}, "without a key": {" ": "v"}, "NUL": {"k": "\x00"}, "20": many,
	} {
		err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Metadata: metadata})
		expectMention(t, err.Error(), "metadata", mention)
		err = testenv.Refused(t, connect.CodeInvalidArgument, s.Organizations.CreateOrganization, &redialv1.CreateOrganizationRequest{OrganizationId: "x", Metadata: metadata})
		expectMention(t, err.Error(), "metadata", mention)
	}
}

func TestEverySettingChangesTheEtagAndNothingElseDoes(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusInternalServerError)
	etag := s.Webhook(s.hook).GetEtag()

	s.publish()
	s.runOutRetries()
	s.expectStatus("degraded")
	s.pause()
	s.resume()
	expect(t, "the etag after traffic, failures and a pause", s.Webhook(s.hook).GetEtag(), etag)

	for _, change := range []*redialv1.UpdateWebhookRequest{
		{Url: new(strings.Replace(s.receiver.URL, "//", "//ann:one@", 1))},
		{Url: new(strings.Replace(s.receiver.URL, "//", "//ann:two@", 1))},
		{Events: []string{"order.*"}},
		{Description: new("a")},
		{Headers: map[string]string{"X-Token": "one"}},
		{Headers: map[string]string{"X-Token": "two"}},
		{Policy: new("strict")},
		{MaxInFlight: new(int32(3))},
		{Filter: new("data.n > 1")},
		{Ordered: new(true)},
		{RateLimit: new(0.5)},
		{Signatures: signatures("ed25519", "github")},
		{Metadata: map[string]string{"a": "1", "b": "2", "c": "3", "d": "4"}},
	} {
		change.Etag = etag
		etag = s.update(change).GetEtag()

		expectReason(t, testenv.Refused(t, connect.CodeAborted, s.Webhooks.UpdateWebhook, change), "WebhookChanged")
		change.Etag = etag
		expect(t, fmt.Sprint("the etag after a repeat of ", change), s.update(change).GetEtag(), etag)
	}
}

func TestOfEditorsWhoReadTheSameEtagOneWins(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	etag := s.Webhook(s.hook).GetEtag()

	var winners []string
	for i, err := range together(8, func(i int) error {
		_, err := s.Webhooks.UpdateWebhook(t.Context(), &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Etag: etag, Description: new(fmt.Sprint(i))})
		return err
	}) {
		if err == nil {
			winners = append(winners, fmt.Sprint(i))
		} else {
			expect(t, "a loser's code", connect.CodeOf(err), connect.CodeAborted)
		}
	}

	expectSet(t, "winners", winners, s.Webhook(s.hook).GetDescription())
}

func TestARequestIDStandsForOneRequestEvenAfterEdits(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	first := &redialv1.CreateWebhookRequest{
		OrganizationId: "acme", RequestId: "r1", Url: s.receiver.URL, Events: []string{"*"}, Headers: map[string]string{"X-Token": "one"},
	}
	s.hook = testenv.Call(t, s.Webhooks.CreateWebhook, first).GetWebhook().GetId()
	s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + "/edited")})
	testenv.Call(t, s.Webhooks.RotateWebhookSecret, rotation(s.hook, 0))
	with := func(change *redialv1.CreateWebhookRequest) *redialv1.CreateWebhookRequest {
		req := proto.CloneOf(first)
		proto.Merge(req, change)
		return req
	}

	for _, same := range []*redialv1.CreateWebhookRequest{{}, {Url: " " + s.receiver.URL, Status: "active", MaxInFlight: 32, BodyFormat: "envelope"}} {
		expect(t, "the webhook of a repeat", testenv.Call(t, s.Webhooks.CreateWebhook, with(same)).GetWebhook().GetId(), s.hook)
	}
	for _, other := range []*redialv1.CreateWebhookRequest{
		{Url: s.receiver.URL + "/edited"}, {Events: []string{"a"}}, {Description: "a"}, {Headers: map[string]string{"X-Token": "two"}},
		{BodyFormat: "data"}, {Status: "paused"}, {Policy: "strict"}, {MaxInFlight: 1}, {Secret: s.secret}, {Filter: "true"},
		{Ordered: true}, {RateLimit: 1}, {Signatures: signatures("svix")}, {Metadata: map[string]string{"a": ""}},
	} {
		err := testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhook, with(other))
		expectReason(t, err, "RequestIdReused")
		expectMention(t, err.Error(), s.hook)
	}
}

func TestTheUsualHeadersSuitFirewallsAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	usual := func(r testenv.Request) string {
		return fmt.Sprint(r.Header["Accept"], r.Header["User-Agent"], r.Header["Content-Type"])
	}
	s.publish()
	expect(t, "by default", usual(s.lastRequest()), "[*/*] [Redial/1.0] [application/json]")

	s.update(&redialv1.UpdateWebhookRequest{Headers: map[string]string{"accept": "text/plain", "user-agent": "Hooks/2", "content-type": "application/vnd.api+json"}})
	s.publish()
	expect(t, "with custom headers", usual(s.lastRequest()), "[text/plain] [Hooks/2] [application/vnd.api+json]")

	renamed, receiver := testenv.New(t, func(c *app.Config) { c.UserAgent = "Acme-Webhooks/3.1" }), testenv.NewReceiver(t)
	renamed.CreateOrganization("acme")
	renamed.CreateWebhook("acme", receiver.URL)
	renamed.Publish("acme", "order.paid", `{}`)
	expect(t, "with the operator's agent", usual(receiver.WaitFor(1)[0]), "[*/*] [Acme-Webhooks/3.1] [application/json]")
}
