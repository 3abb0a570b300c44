package e2e

import (
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestTheCatalogKeepsOneEntryForEachType(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	for _, entry := range []*redialv1.EventType{{Name: "order.paid", Description: "old"}, {Name: "order.lost"}, {Name: "order.paid", Description: "new"}} {
		testenv.Call(t, env.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: entry})
	}
	testenv.Call(t, env.Events.DeleteEventType, &redialv1.DeleteEventTypeRequest{Name: "order.lost"})

	listed := testenv.Call(t, env.Events.ListEventTypes, &redialv1.ListEventTypesRequest{}).GetEventTypes()

	expectSet(t, "descriptions", column(listed, (*redialv1.EventType).GetDescription), "new")
	testenv.Refused(t, connect.CodeNotFound, env.Events.DeleteEventType, &redialv1.DeleteEventTypeRequest{Name: "order.lost"})
	err := testenv.Refused(t, connect.CodeInvalidArgument, env.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: "a.b", Example: "{"}})
	expectMention(t, err.Error(), "example")
}

func TestATestSendsTheTypesExample(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	testenv.Call(t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: "order.paid", Example: `{"total": 1.10}`}})

	testenv.Call(t, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook, EventType: "order.paid"})

	expectMention(t, string(s.lastRequest().Body), `"type":"order.paid"`, `"data":{"total": 1.10}`)
}
