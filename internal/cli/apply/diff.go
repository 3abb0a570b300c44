package apply

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/redial-webhooks/redial/internal/certificate/pemtext"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Hidden stands in a [Difference] for a value that must not be shown.
const Hidden = "(hidden)"

// A Difference is a field, or one part of it, whose value changes. Each value is JSON or
// [Hidden], and is empty where there is none.
type Difference struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// differences compares, in the fields that an entry gives, what is stored with what would be.
func differences(e *manifest.Entry, before, after proto.Message) []Difference {
	found := []Difference{}
	for _, setting := range e.Fields() {
		name := setting.Name()
		field := fieldOf(after, name)
		if field == nil || !e.Given[name] || name == "organization_id" {
			continue
		}
		from, to := texts(before, field), texts(after, field)
		for _, path := range unionOfKeys(from, to) {
			d := Difference{path, from[path], to[path]}
			if d.From == d.To {
				continue
			}
			if e.UsesVariables(name) || name == "url" && becomesSecret(before, after) {
				d.From, d.To = hide(d.From), hide(d.To)
			}
			found = append(found, d)
		}
	}
	return found
}

func becomesSecret(before, after proto.Message) bool {
	was := textOf(before, "url")
	return was != "" && !webhook.IsSecretURL(was) && webhook.IsSecretURL(textOf(after, "url"))
}

// texts returns a field's value by its name or, for a map or a group of settings such as
// oauth2, the value of each part by its path.
func texts(m proto.Message, field protoreflect.FieldDescriptor) map[string]string {
	byPath := make(map[string]string)
	switch message := m.ProtoReflect(); {
	case !message.IsValid():
	case field.IsMap():
		for key, value := range message.Get(field).Map().Range {
			byPath[string(field.Name())+"."+key.String()] = manifest.Text(value)
		}
	case !field.IsList() && field.Message() != nil && field.Message().ParentFile().Package() == field.ParentFile().Package():
		for part, value := range message.Get(field).Message().Range {
			if field.Name() == "tls" && part.Name() != "client_key" {
				value = protoreflect.ValueOfString(pemtext.Summary(value.String()))
			}
			byPath[string(field.Name())+"."+part.TextName()] = manifest.Text(value)
		}
	default:
		byPath[string(field.Name())] = manifest.Text(message.Get(field))
	}
	return byPath
}

func unionOfKeys(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func hide(text string) string {
	if text == "" {
		return ""
	}
	return Hidden
}
