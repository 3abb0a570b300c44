package svixapi_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"testing"
	"time"

	svix "github.com/svix/svix-webhooks/go"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestSvixsGoClientDrivesEveryOperation(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	ctx, c, receiver := t.Context(), s.client, testenv.NewReceiver(t)
	since := s.Clock.Now().Add(-time.Hour)
	s.PutPolicy("once")
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "not now", http.StatusBadGateway) })

	schemas := map[string]any{"1": map[string]any{"type": "object", "examples": []any{map[string]any{"id": 7}}}}
	must(c.EventType.Create(ctx, &svix.EventTypeIn{Name: "order.paid", Description: "Paid"}))
	must(c.EventType.Update(ctx, "order.paid", &svix.EventTypeUpdate{Description: "Paid", Schemas: schemas}))
	must(c.EventType.Patch(ctx, "order.paid", &svix.EventTypePatch{Deprecated: new(true)}))
	paid := must(c.EventType.Get(ctx, "order.paid"))
	expect(t, "the type", fmt.Sprint(paid.Description, paid.Deprecated, paid.Schemas), fmt.Sprint("Paid", true, schemas))

	must(c.Application.Create(ctx, &svix.ApplicationIn{Name: "A", Uid: new("acme")}))
	expect(t, "get or create", must(c.Application.GetOrCreate(ctx, &svix.ApplicationIn{Name: "B", Uid: new("acme")})).Name, "A")
	must(c.Application.Update(ctx, "acme", &svix.ApplicationIn{Name: "C", Metadata: &map[string]string{"plan": "gold"}}))
	must(c.Application.Patch(ctx, "acme", &svix.ApplicationPatch{Name: new("Acme")}))
	acme := must(c.Application.Get(ctx, "acme"))
	expect(t, "the application", fmt.Sprint(acme.Name, " ", acme.GetUid(), acme.Metadata), "Acme acmemap[plan:gold]")
	expect(t, "the applications", len(must(c.Application.List(ctx, nil)).Data), 1)
	testenv.Call(t, s.Organizations.UpdateOrganization, usePolicy("acme", "once"))

	id := must(c.Endpoint.Create(ctx, "acme", &svix.EndpointIn{Url: receiver.URL, Uid: new("main"), Version: new(int32(1)), Description: new("old")})).Id
	must(c.Endpoint.Update(ctx, "acme", "main", &svix.EndpointUpdate{Url: receiver.URL + "/?token=t", FilterTypes: []string{"order.paid"}, RateLimit: new(int32(900))}))
	must(c.Endpoint.Patch(ctx, "acme", id, &svix.EndpointPatch{Channels: []string{"eu"}}))
	e := must(c.Endpoint.Get(ctx, "acme", "main"))
	expect(t, "the endpoint", fmt.Sprint(e.Url, e.Description, e.FilterTypes, e.Channels, e.GetRateLimit()), receiver.URL+"/?token=t[order.paid] [eu] 900")
	expect(t, "the endpoints", len(must(c.Endpoint.List(ctx, "acme", nil)).Data), 1)
	succeed(c.Endpoint.UpdateHeaders(ctx, "acme", id, &svix.EndpointHeadersIn{Headers: map[string]string{"X-A": "1", "X-B": "2"}}))
	succeed(c.Endpoint.PatchHeaders(ctx, "acme", id, &svix.EndpointHeadersPatchIn{Headers: map[string]string{"x-b": "3"}}))
	expect(t, "the headers", len(must(c.Endpoint.GetHeaders(ctx, "acme", id)).Sensitive), 2)
	succeed(c.Endpoint.RotateSecret(ctx, "acme", id, &svix.EndpointSecretRotateIn{}))

	in := &svix.MessageIn{
		EventType: "order.paid", EventId: new("order-1"), Channels: []string{"eu"}, Payload: map[string]any{"id": 1}, PayloadRetentionPeriod: new(int64(90)),
	}
	message := must(c.Message.Create(ctx, "acme", in))
	expect(t, "the same eventId again", statusOf(c.Message.Create(ctx, "acme", in)), http.StatusConflict)
	s.Settle()
	got := receiver.Requests()[0]
	expect(t, "the request", string(got.Body)+got.Header.Get("X-A")+got.Header.Get("X-B")+got.Header.Get("Svix-Id"), `{"id":1}13`+message.Id)
	got.Header.Del("Webhook-Signature")
	succeed(must(svix.NewWebhook(must(c.Endpoint.GetSecret(ctx, "acme", id)).Key)).VerifyIgnoringTimestamp(got.Body, got.Header))
	expect(t, "the message's time", must(c.Message.Get(ctx, "acme", "order-1")).Timestamp, message.Timestamp)
	expect(t, "the messages", len(must(c.Message.List(ctx, "acme", &svix.MessageListOptions{EventTypes: &[]string{"order.paid", "other"}})).Data), 1)
	failed := &svix.MessageAttemptListOptions{Status: new(svix.MessageStatus(2))}
	expect(t, "the failed messages", len(must(c.MessageAttempt.ListAttemptedMessages(ctx, "acme", id, failed)).Data), 1)

	receiver.Handle(func(http.ResponseWriter, *http.Request) {})
	task := must(c.Endpoint.Recover(ctx, "acme", id, &svix.RecoverIn{Since: since}))
	s.Settle()
	expect(t, "the recovery", s.call(200, "GET /background-task/"+task.Id, "").Get("status").Str, "finished")
	// This client cannot read tasks, and its ReplayMissing and SendExample fail before they send anything.
	replay := s.call(202, "POST /app/acme/endpoint/main/replay-missing", `{"since":"`+since.Format(time.RFC3339)+`"}`)
	expect(t, "the replay", replay.Get("task").Str, "endpoint.replay")
	expect(t, "the tasks", s.call(200, "GET /background-task", "").Get("data.#").Int(), 2)
	s.Settle()
	succeed(c.MessageAttempt.Resend(ctx, "acme", "order-1", "main"))
	s.Settle()
	expect(t, "the messages that still fail", len(must(c.MessageAttempt.ListAttemptedMessages(ctx, "acme", id, failed)).Data), 0)
	expect(t, "the endpoint's messages", len(must(c.MessageAttempt.ListAttemptedMessages(ctx, "acme", id, nil)).Data), 1)
	expect(t, "the message's status", must(c.MessageAttempt.ListAttemptedDestinations(ctx, "acme", message.Id, nil)).Data[0].Status, 0)
	expect(t, "the endpoint's attempts", len(must(c.MessageAttempt.ListByEndpoint(ctx, "acme", id, &svix.MessageAttemptListOptions{Channel: new("eu")})).Data), 3)
	expect(t, "the attempts at both", len(must(c.MessageAttempt.ListAttemptsForEndpoint(ctx, "acme", message.Id, id, nil)).Data), 3)
	stats := must(c.Endpoint.GetStats(ctx, "acme", id))
	expect(t, "the totals", fmt.Sprint(stats.Success, stats.Fail), "2 1")
	first := must(c.MessageAttempt.ListByMsg(ctx, "acme", message.Id, failed)).Data[0]
	expect(t, "the failed attempt", fmt.Sprint(first.ResponseStatusCode, first.Response), "502not now\n")
	succeed(c.MessageAttempt.ExpungeContent(ctx, "acme", message.Id, first.Id))
	expect(t, "its expunged answer", must(c.MessageAttempt.Get(ctx, "acme", message.Id, first.Id)).Response, "")
	expect(t, "the payload", fmt.Sprint(must(c.Message.Get(ctx, "acme", message.Id)).Payload), "map[id:1]")
	succeed(c.Message.ExpungeContent(ctx, "acme", message.Id))
	expect(t, "the expunged payload", fmt.Sprint(must(c.Message.Get(ctx, "acme", message.Id)).Payload), "map[expired:true]")
	example := s.call(200, "POST /app/acme/endpoint/main/send-example", `{"eventType":"order.paid"}`)
	expect(t, "the example", receiver.Requests()[3].ID+string(receiver.Requests()[3].Body), example.Get("id").Str+`{"id":7}`)

	must(c.Authentication.DashboardAccess(ctx, "acme"))
	customer := s.as(must(c.Authentication.AppPortalAccess(ctx, "acme", &svix.AppPortalAccessIn{})).Token)
	must(customer.Endpoint.Get(ctx, "acme", "main"))
	succeed(customer.Authentication.Logout(ctx))
	expect(t, "a call after logging out", statusOf(customer.Endpoint.Get(ctx, "acme", "main")), http.StatusUnauthorized)
	links := testenv.Call(t, s.Organizations.ListSessions, &redialv1.ListSessionsRequest{OrganizationId: "acme"}).GetSessions()
	expect(t, "the links that still work", len(links), 1)

	// The client has no method for these.
	s.call(200, "GET /app/acme/msg/"+message.Id+"/attempt", "")
	s.call(501, "POST /event-type/schema/generate-example", "")
	for _, check := range []string{"GET /health", "HEAD /health", "GET /health/ping", "HEAD /health/ping/"} {
		s.call(204, check, "", "Authorization", "")
	}

	succeed(c.EventType.Delete(ctx, "order.paid"))
	expect(t, "the types", len(must(c.EventType.List(ctx, nil)).Data), 0)
	archived := must(c.EventType.List(ctx, &svix.EventTypeListOptions{IncludeArchived: new(true), WithContent: new(true)})).Data
	expect(t, "the archived type's schemas", len(archived[0].Schemas), 1)
	succeed(c.EventType.DeleteWithOptions(ctx, "order.paid", &svix.EventTypeDeleteOptions{Expunge: new(true)}))
	expect(t, "the expunged type", statusOf(c.EventType.Get(ctx, "order.paid")), http.StatusNotFound)
	succeed(c.Endpoint.Delete(ctx, "acme", "main"))
	expect(t, "the deleted endpoint", statusOf(c.Endpoint.Get(ctx, "acme", id)), http.StatusNotFound)
	succeed(c.Application.Delete(ctx, "acme"))
	must(c.Application.Create(ctx, &svix.ApplicationIn{Name: "Again", Uid: new("acme")}))
	must(c.Message.Create(ctx, "acme", in))

	for name := range must(operations()) {
		if _, called := s.called.Load(name); !called {
			t.Errorf("%s was not called", name)
		}
	}
}

func TestSvixsJavaScriptClientsWork(t *testing.T) {
	t.Parallel()
	testenv.NodeTool(t, "tsc") // The clients are installed with it.
	testenv.DependOn(t, "testdata", "../../../package-lock.json")
	s, receiver := newScene(t), testenv.NewReceiver(t)
	for _, client := range []string{"svix", "svix2"} {
		testenv.Run(t, exec.Command("node", "testdata/client.mjs", client, s.proxy.String(), testenv.AdminKey, receiver.URL))
	}
}
