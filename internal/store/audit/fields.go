package audit

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
)

// Fields is a snapshot of settings, to be compared with a later one and never stored. It maps
// the API's name of each field that is not empty to a text that stands for the field's value.
type Fields map[string]string

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

// FieldsOf takes a snapshot of a struct, in which MaxInFlight is the field max_in_flight. A
// Protobuf message in the struct gives its own fields. So a new setting needs no code here.
func FieldsOf(settings any) Fields {
	f := make(Fields)
	for field, value := range reflect.ValueOf(settings).Fields() {
		if message, ok := value.Interface().(proto.Message); ok {
			f.addMessage(message)
		} else {
			f.Add(strings.ToLower(wordBreak.ReplaceAllString(field.Name, "${1}_$2")), value.Interface())
		}
	}
	// These say which thing it is, and are not settings.
	for _, name := range []string{"id", "organization_id", "position", "created_at"} {
		delete(f, name)
	}
	return f
}

func (f Fields) addMessage(message proto.Message) {
	for field, value := range message.ProtoReflect().Range {
		alone := message.ProtoReflect().New()
		alone.Set(field, value)
		encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(alone.Interface()) // Saving the message reports any error.
		f.Add(field.TextName(), string(encoded))
	}
}

// Add makes a value a part of a field, as a password is a part of a URL. The value must hold no pointers.
func (f Fields) Add(name string, value any) {
	v := reflect.ValueOf(value)
	if v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
		return
	}
	f[name] += fmt.Sprintf("%#v", value)
}

// ChangedSince returns the sorted names of the fields that differ from an earlier snapshot,
// which is nil for something new.
func (f Fields) ChangedSince(before Fields) []string {
	either := maps.Clone(f)
	maps.Copy(either, before)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return f[name] == before[name] })
}
