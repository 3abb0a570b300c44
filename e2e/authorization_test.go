package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// What the tokens of an organization may call. Every other RPC is the admin's alone.
var (
	publishing = []string{"PublishEvent", "PublishEvents"}
	reading    = []string{
		"GetCaller", "ListAuditEntries",
		"GetEvent", "ListEvents", "ListEventTypes", "GetWebhook", "ListWebhooks", "GetWebhookDelivery", "GetWebhookStats",
		"ListWebhookAttempts", "ListWebhookDeliveries", "ListWebhookReplays", "PreviewWebhookReplay", "PreviewFilter", "PreviewTransform",
	}
	pulling  = []string{"PullDeliveries", "SettleDeliveries"}
	managing = slices.Concat(reading, pulling, []string{
		"CreateWebhook", "UpdateWebhook", "DeleteWebhook", "GetWebhookSecret", "RotateWebhookSecret", "TestWebhook",
		"ResendWebhookDelivery", "CreateWebhookReplay", "CancelWebhookReplay", "RecoverWebhook", "SendWebhookEvent",
	})
)

func everyRPC() (rpcs []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("redial.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				rpcs = append(rpcs, methods.Get(j))
			}
		}
		return true
	})
	return rpcs
}

// belongings holds a valid value for each field of a request that says what it is about.
type belongings map[protoreflect.Name]any

// furnish gives an organization one of everything.
func (s *scene) furnish(organizationID string) belongings {
	s.t.Helper()
	hook := s.another(organizationID, "once")
	event := s.Publish(organizationID, "a.b", "{}")
	hook.startReplay(&redialv1.CreateWebhookReplayRequest{})
	s.Settle()
	return belongings{
		"organization_id": organizationID,
		"webhook_id":      hook.hook,
		"event_id":        event,
		"delivery_id":     hook.latest().GetId(),
		"replay_id":       hook.replays()[0].GetId(),
	}
}

// requestAbout returns a request that names whatever it can of the belongings.
func (s *scene) requestAbout(message protoreflect.MessageDescriptor, owned belongings) map[protoreflect.Name]any {
	req := make(map[protoreflect.Name]any)
	for name, value := range owned {
		if message.Fields().ByName(name) != nil {
			req[name] = value
		}
	}
	switch message.Name() {
	case "PublishEventsRequest":
		req["events"] = []any{s.requestAbout(message.Fields().ByName("events").Message(), owned)}
	case "PublishEventRequest":
		req["type"] = "a.b"
	case "RetryDeliveriesRequest":
		req["since"] = opening
	case "WithdrawEventsRequest":
		req["event_ids"] = []any{owned["event_id"]}
	case "SearchRequest":
		req["query"] = "acme"
	case "CreateWebhookRequest":
		req["url"], req["events"] = s.receiver.URL, []string{"*"}
	}
	return req
}

// outcome makes a call, and returns its code, which is "ok" for a success, and its body.
func (s *scene) outcome(rpc protoreflect.MethodDescriptor, token string, req map[protoreflect.Name]any) (code, body string) {
	s.t.Helper()
	encoded, err := json.Marshal(req)
	expect(s.t, "encoding", err, nil)
	post, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, fmt.Sprintf("%s/%s/%s", s.URL, rpc.Parent().FullName(), rpc.Name()), bytes.NewReader(encoded))
	expect(s.t, "making the request", err, nil)
	post.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	res, err := http.DefaultClient.Do(post)
	if err != nil {
		s.t.Fatal(err)
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	expect(s.t, "reading the answer", err, nil)
	var refusal struct{ Code string }
	expect(s.t, "decoding the answer", json.Unmarshal(answer, &refusal), nil)
	return cmp.Or(refusal.Code, "ok"), string(answer)
}

func TestEveryRPCWithEveryKindOfToken(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	theirs := s.furnish("globex")
	pulled, _ := s.CreatePullWebhook("acme")
	revoked := s.createKey("acme", "manage")
	testenv.Call(t, s.Organizations.RevokeApiKey, &redialv1.RevokeApiKeyRequest{ApiKeyId: revoked.GetApiKey().GetId()})

	kinds := []struct {
		name, token string
		may         []string
		otherwise   string // The code of the calls that it may not make.
		onTheirs    string // The code of those that it may, made on another organization's things.
	}{
		{"no token", "", nil, "unauthenticated", ""},
		{"a revoked key", revoked.GetToken(), nil, "unauthenticated", ""},
		{"a publish key for all", s.createKey("", "publish").GetToken(), publishing, "permission_denied", "ok"},
		{"a publish key", s.createKey("acme", "publish").GetToken(), publishing, "permission_denied", "permission_denied"},
		{"a pull key", s.pullKey(pulled).GetToken(), pulling, "permission_denied", "not_found"},
		{"a read key", s.createKey("acme", "read").GetToken(), reading, "permission_denied", "not_found"},
		{"a read-only portal token", s.portalToken(true), reading, "permission_denied", "not_found"},
		{"a manage key", s.createKey("acme", "manage").GetToken(), managing, "permission_denied", "not_found"},
		{"a portal token", s.portalToken(false), managing, "permission_denied", "not_found"},
	}
	rpcs := everyRPC()
	expect(t, "there are RPCs beyond those listed", len(rpcs) > len(managing)+len(publishing), true)
	// The deletion comes last, as it takes away what the other calls are about.
	slices.SortStableFunc(rpcs, func(a, b protoreflect.MethodDescriptor) int {
		return strings.Count(string(a.Name()), "Delete") - strings.Count(string(b.Name()), "Delete")
	})

	for _, kind := range kinds {
		ours := s.furnish("acme")
		for _, rpc := range rpcs {
			what, ours := fmt.Sprint(rpc.Name(), " with ", kind.name), ours
			if slices.Contains(pulling, string(rpc.Name())) {
				ours = belongings{"webhook_id": pulled}
			}
			onOurs, onTheirs := "ok", kind.onTheirs
			switch {
			case !slices.Contains(kind.may, string(rpc.Name())):
				onOurs, onTheirs = kind.otherwise, kind.otherwise
			case rpc.Name() == "ListEventTypes", rpc.Name() == "GetCaller": // They name nothing of anyone's.
				onTheirs = "ok"
			}

			if code, body := s.outcome(rpc, kind.token, s.requestAbout(rpc.Input(), theirs)); code != onTheirs {
				t.Errorf("%s, on another's ids: got %s, want %s", what, body, onTheirs)
			}
			if code, body := s.outcome(rpc, kind.token, s.requestAbout(rpc.Input(), ours)); code != onOurs {
				t.Errorf("%s, on its own ids: got %s, want %s", what, body, onOurs)
			}
			// Naming nothing, or one's own webhook beside another's event, reveals nothing either.
			mixed := belongings{"webhook_id": ours["webhook_id"], "event_id": theirs["event_id"], "delivery_id": theirs["delivery_id"]}
			for _, named := range []belongings{nil, mixed} {
				if code, body := s.outcome(rpc, kind.token, s.requestAbout(rpc.Input(), named)); code == "ok" && (strings.Contains(body, "globex") || strings.Contains(body, fmt.Sprint(theirs["event_id"]))) {
					t.Errorf("%s reveals another organization's things: %s", what, body)
				}
			}
		}
	}
}
