package history

import (
	"slices"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestEachWebhookIsToldWhyItDidNotGetAnEvent(t *testing.T) {
	type hook = store.ListEventWebhooksRow
	for name, c := range map[string]struct {
		event    store.Event
		webhooks []hook
		want     []string
	}{
		"only subscribers have verdicts": {
			store.Event{
				RoutingVersion: new(int64(1)), MissedBy: []string{"f"},
				FilterVerdicts: webhook.PackVerdicts([]webhook.Verdict{{Passed: true}, {}, {Error: "no such key"}, {OtherChannel: true}, {Passed: true}}),
			},
			[]hook{
				{WebhookID: "a", Subscribed: true, Queued: true}, {WebhookID: "b"}, {WebhookID: "c", Subscribed: true},
				{WebhookID: "d", Subscribed: true}, {WebhookID: "e", Subscribed: true}, {WebhookID: "f", Subscribed: true},
			},
			[]string{"a", "b not_subscribed", "c filtered", "d filter_error", "e other_channel", "f paused"},
		},
		"invalid":            {store.Event{RoutingVersion: new(int64(1)), Invalid: true}, []hook{{WebhookID: "a", Subscribed: true}}, []string{"a invalid"}},
		"an erased delivery": {store.Event{RoutingVersion: new(int64(1))}, []hook{{WebhookID: "a", Subscribed: true, Deleted: true}}, []string{"a"}},
		"nothing recorded": {
			store.Event{}, []hook{{WebhookID: "a", Subscribed: true}, {WebhookID: "b", Subscribed: true, Deleted: true}}, []string{"a unknown"},
		},
	} {
		routing := explainRouting(c.event, c.webhooks)
		got := routing.Queued
		for _, skip := range routing.Skipped {
			got = append(got, skip.WebhookID+" "+string(skip.Reason))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABacklogIsBlamedOnWhatMustChangeFirst(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for i, c := range []struct {
		lane         store.Lane
		anyDue, held bool
		want         webhook.Limit
	}{
		{store.Lane{Status: webhook.Paused}, false, true, "pause"},
		{store.Lane{Retrying: 1}, false, true, ""},
		{store.Lane{Waiting: 1}, true, true, "hold"},
		{store.Lane{Retrying: 1, RetryingFrontAt: now.Add(time.Second)}, true, false, "ordering"},
		{store.Lane{Retrying: 1, RetryingFrontAt: now}, true, false, "window"},
		{store.Lane{Replaying: 1, RateLimit: 5, Tokens: 0.5, WakeAt: &now}, true, false, "rate"},
		{store.Lane{Waiting: 1, Pull: true, InFlight: 9, MaxInFlight: 10}, true, false, "consumer"},
		{store.Lane{Waiting: 1, Pull: true, InFlight: 10, MaxInFlight: 10}, true, false, "window"},
	} {
		if got := limitOn(c.lane, now, c.anyDue, c.held); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAPageOfEventsEndsWithTheFirstPastFourMiB(t *testing.T) {
	ids, _ := idsThatFit([]eventSize{{Size: 3 << 20}, {Size: 1 << 20}, {Size: 1}, {Size: 1}}, nil)
	if len(ids) != 3 {
		t.Errorf("got %d events, want 3", len(ids))
	}
}
