package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook/durations"
)

// YAML returns the text of a file, which [Read] reads back as the same entries.
func (f *File) YAML() ([]byte, error) {
	return yaml.Dump(f.node(), yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// JSON is [File.YAML] in JSON, which has no place for the entries' comments.
func (f *File) JSON() ([]byte, error) {
	var text bytes.Buffer
	err := json.Indent(&text, appendJSON(nil, f.node()), "", "  ")
	return append(text.Bytes(), '\n'), err
}

// Text returns the value of a field, or of one key of a map, on one line.
func Text(value protoreflect.Value) string { return string(appendJSON(nil, valueNode(value))) }

func (f *File) node() *yaml.Node {
	root := &yaml.Node{Kind: yaml.MappingNode}
	if f.Defaults != nil {
		root.Content = append(root.Content, textNode("defaults"), f.Defaults.node())
	}
	for _, s := range f.sections() {
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, e := range *s.entries {
			list.Content = append(list.Content, e.node())
		}
		root.Content = append(root.Content, textNode(s.name), list)
	}
	return root
}

func (e *Entry) node() *yaml.Node {
	node := messageNode(e.Settings.ProtoReflect(), func(field protoreflect.FieldDescriptor) bool { return e.Given[field.Name()] })
	if e.ID != "" {
		node.Content = slices.Insert(node.Content, 0, textNode("id"), textNode(escape(e.ID)))
	}
	for _, comment := range e.Comments {
		node.HeadComment += "# " + terminal.Escape(comment) + "\n"
	}
	node.HeadComment = strings.TrimSuffix(node.HeadComment, "\n")
	return node
}

func messageNode(message protoreflect.Message, given func(protoreflect.FieldDescriptor) bool) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range fieldsOf(message.Descriptor()) {
		if given(field) {
			node.Content = append(node.Content, textNode(keyOf(field)), valueNode(message.Get(field)))
		}
	}
	return node
}

func valueNode(value protoreflect.Value) *yaml.Node {
	switch value := value.Interface().(type) {
	case string:
		return textNode(escape(value))
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(value, 'f', -1, 64)}
	case protoreflect.List:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range value.Len() {
			node.Content = append(node.Content, valueNode(value.Get(i)))
		}
		return node
	case protoreflect.Map:
		values := make(map[string]protoreflect.Value)
		for key, item := range value.Range {
			values[key.String()] = item
		}
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			node.Content = append(node.Content, textNode(key), valueNode(values[key]))
		}
		return node
	case protoreflect.Message:
		if d, ok := value.Interface().(*durationpb.Duration); ok {
			return textNode(cmp.Or(durations.Format(d.AsDuration()), "0s"))
		}
		return messageNode(value, value.Has)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
}

// needsEscapes matches text that is kept exactly, by every reader of YAML, only in double quotes.
var needsEscapes = regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]|^(?i:<<|y|n|yes|no|on|off)$`)

// fitsBlock matches text of several lines, such as a transform or a certificate, that a
// literal block keeps exactly: it is printable ASCII, with no blank at either end
// but for one last line break.
var fitsBlock = regexp.MustCompile(`^[!-~][ -~]*(\n[ -~]*)*\n[ -~]*[!-~]\n?$`)

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if fitsBlock.MatchString(text) {
		node.Style = yaml.LiteralStyle
	} else if needsEscapes.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// appendJSON writes a tree that has no aliases, and whose scalars are text or JSON's literals.
func appendJSON(text []byte, node *yaml.Node) []byte {
	if node.Kind == yaml.ScalarNode {
		if node.Tag != "!!str" {
			return append(text, node.Value...)
		}
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(node.Value) // A string always encodes.
		return append(text, terminal.Escape(strings.TrimSuffix(quoted.String(), "\n"))...)
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			text = append(text, ':')
		} else if i > 0 {
			text = append(text, ',')
		}
		text = appendJSON(text, child)
	}
	return append(text, brackets[1])
}
