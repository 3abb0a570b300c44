package server

import (
	"cmp"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// The proto files limit every list, but their rules are checked only once a request has
// been decoded, and 16 MiB of empty items decode to gigabytes. So a list that is longer
// than this is held to its rule beforehand.
const harmlessItems = 1000

// harmless reports whether a message is too small to hold a longer list.
func harmless(size int) bool { return size <= 2*harmlessItems }

func checkLength(field protoreflect.FieldDescriptor, items int) error {
	if items <= harmlessItems {
		return nil
	}
	rules, _ := proto.GetExtension(field.Options(), validate.E_Field).(*validate.FieldRules)
	limit := cmp.Or(rules.GetRepeated().GetMaxItems(), rules.GetMap().GetMaxPairs(), harmlessItems)
	if uint64(items) <= limit {
		return nil
	}
	return webhook.Invalid(string(field.Name()), "must contain no more than %d items", limit)
}

// checkBinaryLists refuses a message with an overlong list. What is malformed it leaves
// to the decoder.
func checkBinaryLists(wire []byte, message protoreflect.MessageDescriptor) error {
	if harmless(len(wire)) {
		return nil
	}
	counts := make([]int, message.Fields().Len())
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return nil
		}
		_, _, tagSize := protowire.ConsumeTag(wire)
		value, field := wire[tagSize:size], message.Fields().ByNumber(number)
		wire = wire[size:]
		if field == nil {
			continue
		}
		// Any field counts, since the lists of a message that comes twice are joined.
		counts[field.Index()]++
		err := checkLength(field, counts[field.Index()])
		if err == nil && kind == protowire.BytesType && field.Message() != nil {
			nested, _ := protowire.ConsumeBytes(value)
			err = checkBinaryLists(nested, field.Message())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkJSONLists is [checkBinaryLists] for JSON.
func checkJSONLists(object gjson.Result, message protoreflect.MessageDescriptor) error {
	if message == nil || harmless(len(object.Raw)) || !object.IsObject() {
		return nil
	}
	for name, value := range object.ForEach {
		field := jsonField(message, name.Str)
		if field == nil {
			return nil // The decoder stops here.
		}
		if err := checkJSONField(value, field); err != nil {
			return err
		}
	}
	return nil
}

// jsonField finds a field by either spelling of its name.
func jsonField(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	return cmp.Or(message.Fields().ByJSONName(name), message.Fields().ByTextName(name))
}

func checkJSONField(value gjson.Result, field protoreflect.FieldDescriptor) error {
	if field.Cardinality() != protoreflect.Repeated {
		return checkJSONLists(value, field.Message())
	}
	items := 0
	for _, item := range value.ForEach {
		items++
		if err := cmp.Or(checkLength(field, items), checkJSONLists(item, field.Message())); err != nil {
			return err
		}
	}
	return nil
}
