package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// maxBatchEvents repeats the proto file's rule, to refuse before the events are built.
const maxBatchEvents = 1000

func jsonCodecs() connect.HandlerOption {
	return connect.WithHandlerOptions(connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")))
}

// A jsonCodec is protojson, strict about unknown fields and explicit about zero
// values, with two allowances for people who write requests by hand: data may be a
// plain object or array, whose bytes are kept, and a mask may be in snake_case.
type jsonCodec string

func (c jsonCodec) Name() string { return string(c) }

func (jsonCodec) Marshal(value any) ([]byte, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a Protobuf message", value)
	}
	text, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	// protojson varies its white space on purpose, which trips up grep and diff.
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func (jsonCodec) Unmarshal(body []byte, value any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if len(body) == 0 {
		return nil
	}
	if syntax := webhook.JSONSyntaxError(body); syntax != nil {
		return fmt.Errorf("the request is not valid JSON: %w at byte %d", syntax, syntax.Offset)
	}
	switch text := string(body); m := value.(type) {
	case *redialv1.PublishEventRequest:
		return unmarshalWithData(text, m, &m.Data)
	case *redialv1.TestWebhookRequest:
		return unmarshalWithData(text, m, &m.Data)
	case *redialv1.PutEventTypeRequest:
		return unmarshalWithExample(text, m)
	case *redialv1.PublishEventsRequest:
		return unmarshalBatch(text, m)
	case *redialv1.UpdateWebhookRequest:
		return unmarshalWithMask(text, m, &m.UpdateMask)
	case *redialv1.UpdateOrganizationRequest:
		return unmarshalWithMask(text, m, &m.UpdateMask)
	case proto.Message:
		return protojson.Unmarshal(body, m)
	}
	return fmt.Errorf("%T is not a Protobuf message", value)
}

// unmarshalExcept gives protojson the text with null in the place of one value.
func unmarshalExcept(text string, value gjson.Result, m proto.Message) error {
	return protojson.Unmarshal([]byte(text[:value.Index]+"null"+text[value.Index+len(value.Raw):]), m)
}

func unmarshalWithData(text string, m proto.Message, field *string) error {
	data := gjson.Get(text, "data")
	if data.Type != gjson.JSON {
		return protojson.Unmarshal([]byte(text), m)
	}
	err := unmarshalExcept(text, data, m)
	*field = data.Raw
	return err
}

func unmarshalWithExample(text string, m *redialv1.PutEventTypeRequest) error {
	example := either(text, "event_type.example", "eventType.example")
	if example.Type != gjson.JSON {
		return protojson.Unmarshal([]byte(text), m)
	}
	if err := unmarshalExcept(text, example, m); err != nil {
		return err
	}
	m.EventType.Example = example.Raw
	return nil
}

// either finds a value by the two spellings of its path.
func either(text, snakeCase, camelCase string) gjson.Result {
	if value := gjson.Get(text, snakeCase); value.Exists() {
		return value
	}
	return gjson.Get(text, camelCase)
}

func unmarshalBatch(text string, m *redialv1.PublishEventsRequest) error {
	events := gjson.Get(text, "events")
	if !events.IsArray() {
		return protojson.Unmarshal([]byte(text), m)
	}
	if err := unmarshalExcept(text, events, m); err != nil {
		return err
	}
	for _, element := range events.ForEach {
		if len(m.GetEvents()) == maxBatchEvents {
			return webhook.Invalid("events", "a batch holds at most %d events; publish smaller batches", maxBatchEvents)
		}
		event := new(redialv1.PublishEventRequest)
		if err := unmarshalWithData(element.Raw, event, &event.Data); err != nil {
			return fmt.Errorf("events[%d]: %w", len(m.GetEvents()), err)
		}
		m.Events = append(m.Events, event)
	}
	return nil
}

func unmarshalWithMask(text string, m proto.Message, field **fieldmaskpb.FieldMask) error {
	mask := either(text, "update_mask", "updateMask")
	if mask.Type != gjson.String {
		return protojson.Unmarshal([]byte(text), m)
	}
	err := unmarshalExcept(text, mask, m)
	*field = &fieldmaskpb.FieldMask{Paths: strings.FieldsFunc(mask.Str, func(r rune) bool { return r == ',' || r == ' ' })}
	return err
}
