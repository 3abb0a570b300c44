package gosdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
	"github.com/redial-webhooks/redial/sdk/sdktest"
)

var field = regexp.MustCompile(`events\[\d+\]\.\w+`)

// verdict tells what a program could branch on: the results, or the code, the reason and the field.
func verdict(t *testing.T, client *sdk.Client, events []sdk.Event) (text string, ids []string) {
	t.Helper()
	results, err := client.PublishBatch(t.Context(), events)
	if refused, ok := errors.AsType[*sdk.Error](err); ok {
		return fmt.Sprint(refused.Code, " ", refused.Reason, " ", field.FindString(refused.Message)), nil
	}
	must(t, err)
	for _, res := range results {
		text += fmt.Sprint(" duplicate=", res.GetDuplicate())
		if !res.GetDuplicate() {
			ids = append(ids, res.GetEventId())
		}
	}
	return text, ids
}

func TestAFakeAcceptsAndRefusesWhatAServerDoes(t *testing.T) {
	t.Parallel()
	env, fake := testenv.New(t), sdktest.NewFake()
	env.CreateOrganization("acme")
	env.CreateOrganization("globex")
	client, long := newClient(t, env.URL), strings.Repeat("é", 255)
	labels := func(n int) []string { return strings.Split("abcdefghijk"[:n], "") }
	text := func(size int) string { return strings.Repeat("x", size-2) }
	var accepted []string
	for i, batch := range [][]sdk.Event{
		{{}, {Type: "a.b\n"}},
		{{Type: "a b"}},
		{{Type: "a.*"}},
		{{Type: strings.Repeat("a", 255)}, {Type: "aZ0_-.:/[]@+"}},
		{{Type: strings.Repeat("a", 256)}},
		{{}, {Type: "redial.x"}},
		{{Data: json.RawMessage("{")}},
		{{Data: json.RawMessage("\uFEFF[1, 2]")}, {Data: json.RawMessage("")}, {Data: text(1 << 20)}},
		{{Data: text(1<<20 + 1)}},
		{{Tags: labels(5), Channels: labels(10)}, {Tags: []string{long}, IdempotencyKey: long, OrderingKey: long}},
		{{Tags: []string{" a "}, Channels: []string{" b "}, IdempotencyKey: " c ", OrderingKey: " d "}},
		{{Timestamp: time.Unix(noon.UnixMilli(), 0)}},
		{{Tags: labels(6)}},
		{{Tags: []string{""}}},
		{{Tags: []string{" "}}},
		{{Tags: []string{"a\x00"}}},
		{{Channels: labels(11)}},
		{{Channels: []string{long + "x"}}},
		{{IdempotencyKey: long + "x"}},
		{{OrderingKey: long + "x"}},
		{{IdempotencyKey: "k"}, {IdempotencyKey: "k"}, {IdempotencyKey: "k", OrganizationID: "globex", Data: 1}},
		{{IdempotencyKey: "new"}, {IdempotencyKey: "k", Data: 1}},
		{{IdempotencyKey: "k", Type: "other"}},
		{{IdempotencyKey: "new"}, {IdempotencyKey: "k", Tags: labels(1)}},
		make([]sdk.Event, 1001),
	} {
		for j, event := range batch {
			if event.OrganizationID == "" {
				batch[j].OrganizationID = "acme"
			}
			if event.Type == "" {
				batch[j].Type = "a.b"
			}
		}
		want, ids := verdict(t, client, batch)
		if got, _ := verdict(t, fake.Client, batch); got != want {
			t.Errorf("batch %d: the fake says %q, and the server %q", i, got, want)
		}
		accepted = append(accepted, ids...)
	}

	recorded := fake.Events()
	if len(recorded) != len(accepted) {
		t.Fatalf("the fake has %d events, and the server %d", len(recorded), len(accepted))
	}
	for i, got := range recorded {
		want := testenv.Call(t, env.Events.GetEvent, &redialv1.GetEventRequest{EventId: accepted[i]}).GetEvent()
		if got.OrganizationID != want.GetOrganizationId() || got.Type != want.GetType() || string(got.Data) != want.GetData() ||
			!slices.Equal(got.Tags, want.GetTags()) || !slices.Equal(got.Channels, want.GetChannels()) || got.OrderingKey != want.GetOrderingKey() ||
			(got.IdempotencyKey != want.GetIdempotencyKey() && !strings.HasPrefix(got.IdempotencyKey, "auto_")) {
			t.Errorf("the fake has %.300s, and the server %.300s", fmt.Sprintf("%q", got.Event), want)
		}
	}
}

func TestAFakeTellsARepeatFromAnotherRequestAsAServerDoes(t *testing.T) {
	t.Parallel()
	env, fake := testenv.New(t), sdktest.NewFake()
	env.CreateOrganization("acme")
	client := newClient(t, env.URL)
	for i, call := range []struct{ key, requestID string }{
		{"a", "1"}, {"a", "1"}, {"a", "2"}, {"a", ""}, {"b", ""}, {"b", "1"}, {"", "1"}, {"", "2"}, {"c", strings.Repeat("é", 256)},
	} {
		outcome := func(c *sdk.Client) string {
			res, err := c.Events.PublishEvent(t.Context(), &redialv1.PublishEventRequest{
				OrganizationId: "acme", Type: "a.b", IdempotencyKey: call.key, RequestId: call.requestID,
			})
			if refused, ok := errors.AsType[*sdk.Error](err); ok {
				return fmt.Sprint(refused.Code, " ", refused.Reason)
			}
			must(t, err)
			return fmt.Sprint("duplicate=", res.GetDuplicate())
		}
		if got, want := outcome(fake.Client), outcome(client); got != want {
			t.Errorf("call %d: the fake says %q, and the server %q", i, got, want)
		}
	}
}

func TestASignerMakesTheRequestThatAServerDoes(t *testing.T) {
	t.Parallel()
	env, endpoint, signer := testenv.New(t), testenv.NewReceiver(t), sdktest.NewSigner()
	env.CreateOrganization("acme")
	env.CreateWebhook("acme", endpoint.URL, func(req *redialv1.CreateWebhookRequest) { req.Secret = signer.Secret })
	event := sdk.Event{OrganizationID: "acme", Type: "a[b]/c", Data: map[string]string{"html": "<é>"}, Timestamp: noon.Add(1500).In(time.FixedZone("", 3600))}
	_, err := newClient(t, env.URL).Publish(t.Context(), event)
	must(t, err)
	sent := endpoint.WaitFor(1)[0]
	seconds, err := strconv.ParseInt(sent.Header.Get("Webhook-Timestamp"), 10, 64)
	must(t, err)

	header, body := signer.Sign(t, sdktest.Message{ID: sent.ID, Type: event.Type, Data: event.Data, Timestamp: event.Timestamp, SignedAt: time.Unix(seconds, 0)})
	if string(body) != string(sent.Body) {
		t.Errorf("got the body %s, want %s", body, sent.Body)
	}
	for name := range header {
		if got, _, _ := strings.Cut(header.Get(name), " v1a,"); got != sent.Header.Get(name) {
			t.Errorf("got %s: %s, want %s", name, got, sent.Header.Get(name))
		}
	}
}
