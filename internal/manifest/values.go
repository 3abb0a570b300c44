package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/redial-webhooks/redial/internal/webhook/durations"
)

// refuse records a fault in the value at a path of the entry being read.
func (r *reader) refuse(path, format string, args ...any) {
	r.faults = append(r.faults, r.entry.Faultf(path, format, args...))
	r.entry.Faulty[FieldOf(path)] = true
}

// field reads a node into one field of a message. The field's type decides what a scalar
// means, and YAML's guess does not: where text is wanted, 007, 1.10 and no stay as typed.
func (r *reader) field(path string, node *yaml.Node, message protoreflect.Message, field protoreflect.FieldDescriptor) {
	switch {
	case field.IsMap() && node.Kind != yaml.MappingNode:
		r.refuse(path, "must be a mapping of names to values, such as {team: billing}")
	case field.IsMap():
		values := message.Mutable(field).Map()
		for _, p := range r.pairs(node) {
			key := p.key.Value
			r.entry.lines[path+"."+key] = p.key.Line
			if isNull(p.value) {
				r.entry.Removed[field.Name()] = append(r.entry.Removed[field.Name()], key)
			} else {
				values.Set(protoreflect.ValueOfString(key).MapKey(), r.value(path+"."+key, p.value, values.NewValue()))
			}
		}
	case field.IsList():
		items, list := node.Content, message.Mutable(field).List()
		if node.Kind != yaml.SequenceNode { // A lone item needs no brackets.
			items = []*yaml.Node{node}
		}
		for i, item := range items {
			itemPath := fmt.Sprintf("%s[%d]", path, i)
			r.entry.lines[itemPath] = item.Line
			list.Append(r.value(itemPath, resolve(item), list.NewElement()))
		}
	case holdsJSON(field) && node.Kind != yaml.ScalarNode:
		message.Set(field, protoreflect.ValueOfString(string(appendJSON(nil, r.plain(path, node)))))
	default:
		message.Set(field, r.value(path, node, message.NewField(field)))
	}
}

// holdsJSON reports whether a field is JSON text, which a file may also write as a mapping or a list.
func holdsJSON(field protoreflect.FieldDescriptor) bool {
	return field.FullName() == "redial.v1.EventType.example" || field.FullName() == "redial.v1.EventType.schema"
}

// value reads a node as a value of the same type as zero, and returns zero after a fault.
func (r *reader) value(path string, node *yaml.Node, zero protoreflect.Value) protoreflect.Value {
	if message, ok := zero.Interface().(protoreflect.Message); ok && !isDuration(message) {
		if node.Kind != yaml.MappingNode {
			r.refuse(path, "must be a mapping, with any of the fields %s", listFields(fieldsOf(message.Descriptor())))
		} else {
			r.fields(path+".", r.pairs(node), message)
		}
		return zero
	}
	faults := len(r.faults)
	text := r.text(path, node)
	if len(r.faults) > faults {
		return zero
	}
	value, err := parseScalar(text, zero)
	if err != nil {
		r.refuse(path, "%v", err)
		return zero
	}
	return value
}

// text returns a scalar as it was typed, with its variables replaced.
func (r *reader) text(path string, node *yaml.Node) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		r.refuse(path, "must be one value, not a list or a mapping; put text that has [ ] { } or a colon in quotes")
	case isNull(node):
		r.refuse(path, "is empty")
	case hasOwnTag(node): // As in `filter: !data.test`, where YAML would drop the word.
		r.refuse(path, "begins with !, which YAML takes for a tag; put the value in quotes")
	default:
		text, used, err := expand(node.Value, r.getenv)
		r.entry.variables[FieldOf(path)] = append(r.entry.variables[FieldOf(path)], used...)
		if part, _, _ := strings.Cut(path, "["); strings.Contains(part, ".") {
			r.entry.variables[protoreflect.Name(part)] = append(r.entry.variables[protoreflect.Name(part)], used...)
		}
		if err := cmp.Or(err, checkBraces(path, node.Value)); err != nil {
			r.refuse(path, "%v", err)
		}
		return text
	}
	return ""
}

func isDuration(message protoreflect.Message) bool {
	_, ok := message.Interface().(*durationpb.Duration)
	return ok
}

// parseScalar reads text as a value of the same type as zero.
func parseScalar(text string, zero protoreflect.Value) (protoreflect.Value, error) {
	number, notNumber := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	switch zero.Interface().(type) {
	case string:
		return protoreflect.ValueOfString(text), nil
	case bool:
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes", "on":
			return protoreflect.ValueOfBool(true), nil
		case "false", "no", "off":
			return protoreflect.ValueOfBool(false), nil
		}
		return zero, fmt.Errorf("%.64q is neither true nor false", text)
	case int32:
		if notNumber != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
			return zero, fmt.Errorf("%.64q is not a whole number of at most %d", text, math.MaxInt32)
		}
		return protoreflect.ValueOfInt32(int32(number)), nil
	case float64:
		if notNumber != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return zero, fmt.Errorf("%.64q is not a number, such as 5 or 0.2", text)
		}
		return protoreflect.ValueOfFloat64(number), nil
	case protoreflect.Message:
		d, err := durations.Parse(text)
		return protoreflect.ValueOfMessage(durationpb.New(d).ProtoReflect()), err
	}
	return zero, errors.New("cannot be set from a file")
}

// plain copies a tree of any shape with its aliases, merges and variables replaced, and with
// its numbers and booleans spelled as JSON spells them.
func (r *reader) plain(path string, node *yaml.Node) *yaml.Node {
	node = resolve(node)
	copied := &yaml.Node{Kind: node.Kind}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		for _, p := range r.pairs(node) {
			copied.Content = append(copied.Content, textNode(p.key.Value), r.plain(path, p.value))
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			copied.Content = append(copied.Content, r.plain(path, item))
		}
	case tag == "!!null":
		copied.Value = "null"
	case tag == "!!bool":
		copied.Value = strings.ToLower(node.Value)
	case (tag == "!!int" || tag == "!!float" || node.Style == 0) && json.Valid([]byte(node.Value)): // YAML takes 1e400 for text.
		copied.Value = node.Value
	default:
		return textNode(r.text(path, node))
	}
	return copied
}
