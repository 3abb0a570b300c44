package publish

import (
	"slices"
	"testing"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/schema"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestAnEventGoesOnceToEachWebhookWhoseTypesChannelsAndFilterItPasses(t *testing.T) {
	d, _ := newDirectory(1, []subscriber{
		{ID: "whk_5", Lane: 5, Events: []string{"redial.*"}},
		{ID: "whk_4", Lane: 4, Events: []string{"order.paid"}, Filter: "data.total > 10"},
		{ID: "whk_3", Lane: 3, Events: []string{"order.*"}, Channels: []string{"eu", "uk"}},
		{ID: "whk_2", Lane: 2, Events: []string{"order.*", "order.paid"}},
		{ID: "whk_1", Lane: 1, Events: []string{"*"}},
	})
	for name, c := range map[string]struct {
		event   webhook.Event
		invalid bool
		want    []int32
	}{
		"all pass":                 {webhook.Event{Type: "order.paid", Channels: []string{"uk"}, Data: []byte(`{"total":11}`)}, false, []int32{1, 2, 3, 4}},
		"a false filter":           {webhook.Event{Type: "order.paid", Channels: []string{"us"}, Data: []byte(`{"total":10}`)}, false, []int32{1, 2}},
		"a failing filter":         {webhook.Event{Type: "order.paid", Data: []byte(`{}`)}, false, []int32{1, 2}},
		"another separator":        {webhook.Event{Type: "order:paid"}, false, []int32{1}},
		"invalid":                  {webhook.Event{Type: "order.paid"}, true, nil},
		"another's health":         {webhook.Event{Type: "redial.webhook.paused", OrderingKey: "whk_2"}, false, []int32{5}},
		"the webhook's own health": {webhook.Event{Type: "redial.webhook.paused", OrderingKey: "whk_5"}, false, nil},
	} {
		got := list.Map(d.match(c.event, c.invalid).Subscribers, func(s queue.Subscriber) int32 { return s.Lane })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got the lanes %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyAnEnforcedCatalogStopsAnEvent(t *testing.T) {
	compiled, err := schema.Compile([]byte(`{"required":["total"]}`))
	if err != nil {
		t.Fatal(err)
	}
	r := newRouter(nil)
	r.schemas.Put("digest", compiled, 1)
	for _, c := range []struct {
		validation       webhook.Validation
		eventType, data  string
		problem, invalid bool
	}{
		{"off", "checked", `{}`, false, false},
		{"warn", "checked", `{}`, true, false},
		{"warn", "unlisted", `{}`, false, false},
		{"enforce", "checked", `{}`, true, true},
		{"enforce", "checked", `{"total":1}`, false, false},
		{"enforce", "unchecked", `{}`, false, false},
		{"enforce", "unlisted", `{}`, true, true},
		{"enforce", "redial.webhook.paused", `{}`, false, false},
	} {
		r.catalog.Store(&catalog{validation: c.validation, digests: map[string]string{"checked": "digest", "unchecked": ""}})
		problem, invalid, err := r.check(t.Context(), webhook.Event{Type: c.eventType, Data: []byte(c.data)})
		if err != nil || (problem != "") != c.problem || invalid != c.invalid {
			t.Errorf("%+v: got the problem %q, invalid %t and the error %v", c, problem, invalid, err)
		}
	}
}
