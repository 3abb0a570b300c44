package server

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// requestKinds has each message that the codecs treat in a way of its own, and one more.
var requestKinds = []proto.Message{
	new(redialv1.PublishEventRequest), new(redialv1.PublishEventsRequest), new(redialv1.TestWebhookRequest),
	new(redialv1.PutEventTypeRequest), new(redialv1.UpdateWebhookRequest), new(redialv1.UpdateOrganizationRequest),
	new(redialv1.PutPolicyRequest),
}

func FuzzJSONCodecAgreesWithProtojson(f *testing.F) {
	for _, seed := range []string{
		`{"type":"a.b","data":{"n":1.10}}`,
		` {"d\u0061ta" : [1] , "tags":["x"]}`,
		`{"data":"{}","data":{}}`,
		`{"events":[{"data":{"events":[]}},{"data":"1"}]}`,
		`{"events":[null]}`,
		`[{"data":{}}]`,
		`{"event_type":{"name":"a","example":{}}}`,
		`{"eventType":{"example":[]},"event_type":null}`,
		`{"update_mask":"rate_limit, maxInFlight","headers":{"a":"b"}}`,
		`{"policy":{"retry_delays":["1s"],"pause_rules":[{}]}}`,
		`{"tags":["a"],"type":"` + strings.Repeat("x", 2*harmlessItems) + `"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, kind := range requestKinds {
			got, want := kind.ProtoReflect().New().Interface(), kind.ProtoReflect().New().Interface()
			err := jsonCodec("json").Unmarshal(body, got)
			// The codec is stricter about syntax and lengths, and leaves a mask's paths as written.
			if protojson.Unmarshal(body, want) != nil || !json.Valid(body) || !harmless(len(body)) {
				continue
			}
			for _, m := range []proto.Message{got, want} {
				if mask := m.ProtoReflect().Descriptor().Fields().ByName("update_mask"); mask != nil {
					m.ProtoReflect().Clear(mask)
				}
			}
			if err != nil || !proto.Equal(got, want) {
				t.Errorf("%T: got %v and error %v, want %v", kind, got, err, want)
			}
		}
	})
}

func FuzzJSONCodecKeepsTheBytesOfData(f *testing.F) {
	for _, seed := range []string{`{"n":1.10,"n":12345678901234567890}`, `[ "\u0000<&>\\" ,{"data":"}"}]`, `{"a":"\ud800"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		data = strings.TrimSpace(data)
		body := []byte(`{"events":[{"type":"data"}, { "tags":["data"], "data" : ` + data + ` ,"type":"a"}]}`)
		if !json.Valid([]byte(data)) || !json.Valid(body) || !strings.ContainsAny(data[:1], "{[") {
			t.Skip()
		}
		batch := new(redialv1.PublishEventsRequest)
		if err := jsonCodec("json").Unmarshal(body, batch); err != nil {
			t.Fatal(err)
		}
		if event := batch.GetEvents()[1]; event.GetData() != data || event.GetType() != "a" {
			t.Errorf("got %v, want the data %s", event, data)
		}
	})
}

func FuzzBinaryCodecRefusesNothingThatIsValid(f *testing.F) {
	for _, seed := range []proto.Message{
		&redialv1.PublishEventsRequest{Events: []*redialv1.PublishEventRequest{{Tags: []string{"a"}, Data: "{}"}}},
		&redialv1.UpdateWebhookRequest{Headers: map[string]string{"a": "b"}},
	} {
		wire, err := proto.Marshal(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(wire)
	}
	// An unknown field makes a message large enough to be looked through.
	padding := protowire.AppendBytes(protowire.AppendTag(nil, 1000, protowire.BytesType), make([]byte, 2*harmlessItems))
	f.Fuzz(func(t *testing.T, wire []byte) {
		small := harmless(len(wire))
		wire = slices.Concat(padding, wire)
		for _, kind := range requestKinds {
			err := binaryCodec{}.Unmarshal(wire, kind.ProtoReflect().New().Interface())
			if want := proto.Unmarshal(wire, kind.ProtoReflect().New().Interface()); small && (err == nil) != (want == nil) {
				t.Errorf("%T: got error %v, want %v", kind, err, want)
			}
		}
	})
}

// A token is the caller's to choose, and what it yields goes to PostgreSQL.
func FuzzPageTokenYieldsAnIDAPositionOrARefusal(f *testing.F) {
	for _, key := range []string{"", "42", "-1", "\x00", webhook.EventID.New(time.Unix(1e9, 0)), "evt_" + strings.Repeat("z", 26)} {
		f.Add(base64.RawURLEncoding.EncodeToString([]byte(key)))
	}
	storable := regexp.MustCompile(`^evt_[0-9A-Za-z~]*$`)
	f.Fuzz(func(t *testing.T, token string) {
		for _, list := range []func(webhook.Page) ([]string, error){
			func(page webhook.Page) ([]string, error) {
				ids, err := page.IDs(webhook.EventID, webhook.Period{})
				if err == nil && !storable.MatchString(ids.Before) {
					t.Errorf("the page ends before %q", ids.Before)
				}
				return nil, err
			},
			func(page webhook.Page) ([]string, error) {
				_, err := page.BeforePosition()
				return nil, err
			},
		} {
			_, _, err := paginate(&redialv1.ListEventsRequest{PageToken: token}, list, strings.Clone, wrapperspb.String)
			if err != nil && !errors.Is(err, webhook.ErrInvalid) {
				t.Errorf("got error %v, want a refusal", err)
			}
		}
	})
}
