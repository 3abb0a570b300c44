package apply

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/redial-webhooks/redial/internal/manifest"
)

// The API gives a setting the same name in the request that creates a thing, in the request
// that updates it, and in the thing as it is read. This file moves settings between those
// messages by name, so that a new setting needs no code.

func fieldOf(m proto.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.ProtoReflect().Descriptor().Fields().ByName(name)
}

func textOf(m proto.Message, name protoreflect.Name) string {
	return m.ProtoReflect().Get(fieldOf(m, name)).String()
}

// copyField copies a field, even an empty one, and reports whether both messages have it.
func copyField(to, from proto.Message, name protoreflect.Name) bool {
	toField, fromField := fieldOf(to, name), fieldOf(from, name)
	switch {
	case toField == nil || fromField == nil:
		return false
	case from.ProtoReflect().Has(fromField) || isScalar(toField):
		to.ProtoReflect().Set(toField, from.ProtoReflect().Get(fromField))
	default:
		to.ProtoReflect().Clear(toField)
	}
	return true
}

func isScalar(field protoreflect.FieldDescriptor) bool {
	return !field.IsList() && field.Message() == nil // A map has a message, for its entries.
}

// overlay writes the fields that an entry gives over a message, and returns them as a mask.
func overlay(to proto.Message, e *manifest.Entry) *fieldmaskpb.FieldMask {
	mask := new(fieldmaskpb.FieldMask)
	for _, field := range e.Fields() {
		name := field.Name()
		if e.Given[name] && copyField(to, e.Settings, name) && name != "organization_id" {
			mask.Paths = append(mask.Paths, string(name))
		}
	}
	return mask
}

// mergeMap returns what a map should hold: the stored keys, less those that the entry sets
// to null, and the entry's own. An entry that gives {} empties the map.
func mergeMap(e *manifest.Entry, name protoreflect.Name, given, stored map[string]string, sameKey func(a, b string) bool) map[string]string {
	named := slices.AppendSeq(slices.Clone(e.Removed[name]), maps.Keys(given))
	merged := make(map[string]string)
	if len(named) > 0 || !e.Given[name] {
		maps.Copy(merged, stored)
	}
	maps.DeleteFunc(merged, func(key, _ string) bool {
		return slices.ContainsFunc(named, func(other string) bool { return sameKey(key, other) })
	})
	maps.Copy(merged, given)
	return merged
}

func exactly(a, b string) bool { return a == b }
