package sdktest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/sdk"
)

// These are the server's rules. A test in e2e/gosdk gives the same events to both.
const (
	maxBatch      = 1000
	maxCharacters = 255
	maxChannels   = 10
	maxDataBytes  = 1 << 20
	maxTags       = 5
)

var eventType = regexp.MustCompile(`^[A-Za-z0-9_.:/\[\]@+-]{1,255}$`)

// parseEvent returns the event with a new id, or says which field a server would refuse.
func parseEvent(req *redialv1.PublishEventRequest) (Event, error) {
	data, err := parseData(req.GetData())
	event := Event{ID: newEventID(), Data: data, Event: sdk.Event{
		OrganizationID: req.GetOrganizationId(),
		Type:           req.GetType(),
		Data:           data,
		Tags:           req.GetTags(),
		Channels:       req.GetChannels(),
		IdempotencyKey: req.GetIdempotencyKey(),
		OrderingKey:    req.GetOrderingKey(),
	}}
	if req.GetTimestamp() != nil {
		event.Timestamp = req.GetTimestamp().AsTime()
	}
	return event, cmp.Or(
		checkText("organization_id", event.OrganizationID),
		checkType(event.Type),
		checkTime(req.GetTimestamp()),
		checkLabels("tags", event.Tags, maxTags),
		checkLabels("channels", event.Channels, maxChannels),
		checkText("idempotency_key", event.IdempotencyKey),
		checkText("ordering_key", event.OrderingKey),
		checkText("request_id", req.GetRequestId()),
		err)
}

func newEventID() string { return "evt_" + rand.Text() }

func parseData(text string) (json.RawMessage, error) {
	data := json.RawMessage(cmp.Or(strings.TrimPrefix(text, "\uFEFF"), "{}"))
	if len(data) > maxDataBytes {
		return nil, fmt.Errorf("data: is %d bytes, and the limit is 1 MiB", len(data))
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("data: must be JSON text: %w", err)
	}
	return data, nil
}

func checkType(name string) error {
	switch {
	case !eventType.MatchString(name):
		return fmt.Errorf("type: %.64q must be 1 to 255 letters, digits or the characters _ - . : / [ ] @ +", name)
	case strings.HasPrefix(name, "redial."):
		return fmt.Errorf("type: %s begins as Redial's own types do; choose another prefix", name)
	}
	return nil
}

func checkTime(timestamp *timestamppb.Timestamp) error {
	if timestamp != nil && !timestamp.IsValid() {
		return errors.New("timestamp: must be a time between the years 1 and 9999")
	}
	return nil
}

func checkLabels(field string, labels []string, most int) error {
	if len(labels) > most || slices.Contains(labels, "") {
		return fmt.Errorf("%s: there may be %d, and none may be empty", field, most)
	}
	return checkText(field, labels...)
}

func checkText(field string, texts ...string) error {
	for _, text := range texts {
		if utf8.RuneCountInString(text) > maxCharacters || strings.Contains(text, "\x00") {
			return fmt.Errorf("%s: may have %d characters, and no NUL", field, maxCharacters)
		}
	}
	return nil
}

func refusal(code connect.Code, format string, args ...any) *connect.Error {
	return connect.NewError(code, fmt.Errorf(format, args...))
}

func keyReused(place, key string) error {
	detail, err := connect.NewErrorDetail(&errdetails.ErrorInfo{Reason: sdk.ErrIdempotencyKeyReused.Error()})
	if err != nil {
		return err
	}
	refused := refusal(connect.CodeAlreadyExists, "%v: %sidempotency_key: %q belongs to an event with another type, other data or another request_id",
		sdk.ErrIdempotencyKeyReused, place, key)
	refused.AddDetail(detail)
	return refused
}
