package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func fieldMask(paths ...string) *fieldmaskpb.FieldMask { return &fieldmaskpb.FieldMask{Paths: paths} }

func TestAnUpdateChangesOnlyTheFieldsThatAreSetOrMasked(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	want := s.update(&redialv1.UpdateWebhookRequest{
		Description: new("orders"), Events: []string{"a", "b"}, Headers: map[string]string{"X-A": "a"}, MaxInFlight: new(int32(3)), RateLimit: new(2.5),
	})
	expectUpdate := func(fields string) {
		t.Helper()
		s.curl(http.StatusOK, "WebhookService/UpdateWebhook", fmt.Sprintf(`{"webhook_id":%q,%s}`, s.hook, fields))
		got := s.Webhook(s.hook)
		want.Etag = got.GetEtag()
		if !proto.Equal(got, want) {
			t.Errorf("after %s got %v, want %v", fields, got, want)
		}
	}

	expectUpdate(`"events":[],"headers":{},"description":null,"body_format":"envelope"`)
	want.Description = ""
	expectUpdate(`"description":""`)
	want.Events, want.Headers = []string{"c"}, map[string]string{"X-B": valueMask}
	expectUpdate(`"events":["c"],"headers":{"X-B":"b"}`)
	want.Headers, want.RateLimit, want.Description = nil, 0, "set, though not in the mask"
	expectUpdate(`"update_mask":"headers,rateLimit","description":"set, though not in the mask"`)
	want.MaxInFlight, want.Policy = 32, ""
	expectUpdate(`"updateMask":"max_in_flight, policy"`)

	for path, mention := range map[string]string{"colour": "colour", "webhook_id": "update_mask", "events": "events", "url": "url", "status": "status"} {
		expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{UpdateMask: fieldMask(path)}), mention)
	}
	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{BodyFormat: new("data")}), "body_format")
}

func TestAnOrganizationHasDefaultsAndIsUpdatedFieldByField(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	sumUp := func(o *redialv1.Organization) string {
		return fmt.Sprintf("%q %v %v %d", o.GetName(), o.GetOwnerEmails(), o.GetRetention().AsDuration(), o.GetDailyReplayQuota())
	}

	expect(t, "with a name", sumUp(s.updateOrganization(&redialv1.UpdateOrganizationRequest{Name: new("Acme")})), `"Acme" [owner@example.com] 72h0m0s 20`)
	expect(t, "with no owners", sumUp(s.updateOrganization(&redialv1.UpdateOrganizationRequest{UpdateMask: fieldMask("owner_emails")})), `"Acme" [] 72h0m0s 20`)

	testenv.Refused(t, connect.CodeAlreadyExists, s.Organizations.CreateOrganization, &redialv1.CreateOrganizationRequest{OrganizationId: "acme"})
	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Organizations.UpdateOrganization,
		&redialv1.UpdateOrganizationRequest{OrganizationId: "acme", Retention: durationpb.New(401 * oneDay)})
	expectMention(t, err.Error(), "retention")
}

func TestUpdatesOfDifferentFieldsThatRaceAreAllKept(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}
	updates := []*redialv1.UpdateWebhookRequest{
		{Description: new("orders")}, {Events: []string{"a"}}, {Headers: map[string]string{"X-A": "a"}}, {MaxInFlight: new(int32(3))}, {Status: new("paused")},
	}

	expect(t, "updating", errors.Join(together(len(updates), func(i int) error {
		updates[i].WebhookId = s.hook
		_, err := nodes[i%2].Webhooks.UpdateWebhook(t.Context(), updates[i])
		return err
	})...), nil)

	w := s.Webhook(s.hook)
	expect(t, "the webhook", fmt.Sprintln(w.GetDescription(), w.GetEvents(), w.GetHeaders(), w.GetMaxInFlight(), w.GetStatus()), "orders [a] map[X-A:********] 3 paused\n")
}

func TestRepeatsOfARequestIDGetTheSameWebhookAndSecret(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}
	req := &redialv1.CreateWebhookRequest{OrganizationId: "acme", Url: s.receiver.URL, Events: []string{"*"}, RequestId: "mine"}

	answers := make([]string, 10)
	expect(t, "creating", errors.Join(together(len(answers), func(i int) error {
		res, err := nodes[i%2].Webhooks.CreateWebhook(t.Context(), req)
		answers[i] = res.GetWebhook().GetId() + res.GetSecret()
		return err
	})...), nil)

	expect(t, "different answers", len(slices.Compact(answers)), 1)
	expect(t, "webhooks", len(testenv.Call(t, s.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{}).GetWebhooks()), 2)
}
