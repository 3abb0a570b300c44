package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// Read reads a file's text, and takes the values of its variables from getenv. If there are
// faults, the file holds all that could be read, so that the caller can look for more.
func Read(text []byte, getenv func(name string) string) (*File, []Fault) {
	file := new(File)
	documents, fault := parse(text)
	if fault != nil {
		return file, []Fault{*fault}
	}
	r := reader{getenv: getenv}
	for _, document := range documents {
		r.document(document, file)
	}
	return file, SortFaults(r.faults)
}

// A reader turns parsed documents into entries, and collects the faults in them.
type reader struct {
	getenv func(string) string
	faults []Fault
	entry  *Entry // The entry being read.
}

func (r *reader) faultf(node *yaml.Node, format string, args ...any) {
	r.faults = append(r.faults, Fault{node.Line, fmt.Sprintf(format, args...)})
}

const sectionNames = "defaults, policies, event_types, organizations and webhooks"

func (r *reader) document(document *yaml.Node, file *File) {
	document = resolve(document)
	if isNull(document) {
		return
	}
	if document.Kind != yaml.MappingNode {
		r.faultf(document, "a file must be a mapping, with any of %s", sectionNames)
		return
	}
	sections := file.sections()
	for _, p := range r.pairs(document) {
		name := p.key.Value
		switch i := slices.IndexFunc(sections, func(s section) bool { return sameName(s.name, name) }); {
		case strings.HasPrefix(name, "x-"): // A place for anchors.
		case name == "$schema": // It is for editors.
		case sameName(name, "defaults"):
			r.readDefaults(p, file)
		case i < 0:
			r.faultf(p.key, "%.64q is not a part that a file can have; those are %s", name, sectionNames)
		case isNull(p.value):
		case p.value.Kind != yaml.SequenceNode:
			r.faultf(p.key, "%s: must be a list, with a dash before each entry", name)
		default:
			for _, item := range p.value.Content {
				r.readEntry(resolve(item), sections[i])
			}
		}
	}
}

func (r *reader) readDefaults(p pair, file *File) {
	switch {
	case isNull(p.value):
	case p.value.Kind != yaml.MappingNode:
		r.faultf(p.key, "defaults: must be a mapping of fields to values, with no dash before it")
	case file.Defaults != nil:
		r.faultf(p.key, "defaults are also given on line %d; keep them in one place", file.Defaults.Line)
	default:
		file.Defaults = r.entryIn(p.value, new(redialv1.Defaults))
		file.Defaults.Line = p.key.Line
	}
}

func (r *reader) readEntry(node *yaml.Node, s section) {
	if node.Kind != yaml.MappingNode {
		r.faultf(node, "%s: an entry must be a mapping of fields to values", s.name)
		return
	}
	*s.entries = append(*s.entries, r.entryIn(node, s.message))
}

// entryIn reads a mapping as an entry whose settings are of the same type as message.
func (r *reader) entryIn(node *yaml.Node, message proto.Message) *Entry {
	settings := message.ProtoReflect().New()
	e := NewEntry(settings.Interface())
	e.Line, e.lines = node.Line, make(map[string]int)
	e.Removed = make(map[protoreflect.Name][]string)
	e.Faulty = make(map[protoreflect.Name]bool)
	e.variables = make(map[protoreflect.Name][]variable)
	r.entry = e

	pairs := r.pairs(node)
	_, isWebhook := message.(*redialv1.CreateWebhookRequest)
	if i := slices.IndexFunc(pairs, func(p pair) bool { return sameName(p.key.Value, "id") }); i >= 0 && isWebhook {
		e.lines["id"] = pairs[i].key.Line
		if !isNull(pairs[i].value) {
			e.ID = strings.TrimSpace(r.text("id", pairs[i].value))
		}
		pairs = slices.Delete(pairs, i, i+1)
	}
	for _, name := range r.fields("", pairs, settings) {
		e.Given[name] = true
	}
	for name := range e.Faulty {
		e.SetAside(name)
	}
	return e
}

// fields reads a mapping into a message, and returns the names of the fields that it gives.
func (r *reader) fields(prefix string, pairs []pair, message protoreflect.Message) (given []protoreflect.Name) {
	fields := fieldsOf(message.Descriptor())
	for _, p := range pairs {
		i := slices.IndexFunc(fields, func(field protoreflect.FieldDescriptor) bool {
			return sameName(keyOf(field), p.key.Value) || sameName(string(field.Name()), p.key.Value)
		})
		switch {
		case i < 0:
			r.faultf(p.key, "%.64q is not a field here; the fields are %s", p.key.Value, listFields(fields))
			if prefix != "" {
				r.entry.Faulty[FieldOf(prefix)] = true
			}
		case slices.Contains(given, fields[i].Name()):
			r.faultf(p.key, "%s is given twice; keep one", keyOf(fields[i]))
		case !isNull(p.value):
			path := prefix + string(fields[i].Name())
			r.entry.lines[path] = p.key.Line
			r.field(path, p.value, message, fields[i])
			given = append(given, fields[i].Name())
		}
	}
	return given
}

func listFields(fields []protoreflect.FieldDescriptor) string {
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = keyOf(field)
	}
	return strings.Join(keys, ", ")
}

var separators = strings.NewReplacer("_", "", "-", "")

// sameName reports whether two names differ at most as owner_emails and ownerEmails do.
func sameName(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

// gluedComment matches a comment that was probably meant as a value, such as a password.
var gluedComment = regexp.MustCompile(`^#\S+$`)

// A pair is a key of a mapping and its value, with aliases followed.
type pair struct{ key, value *yaml.Node }

// pairs returns what a mapping holds, and then what it merges in with <<.
func (r *reader) pairs(mapping *yaml.Node) []pair {
	var pairs []pair
	var merged []*yaml.Node
	lines := make(map[string]int)
	for item := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(item[0]), resolve(item[1])
		switch first, twice := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.faultf(key, "a key must be text")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case isNull(value) && gluedComment.MatchString(key.LineComment+value.LineComment):
			r.faultf(key, "the value of %.64q begins with #, which YAML takes for a comment; put it in quotes", key.Value)
		case isNull(value) && value.Value == "" && value.Anchor != "":
			r.faultf(key, "the value of %.64q begins with &, which YAML takes for an anchor; put it in quotes", key.Value)
		case twice:
			r.faultf(key, "%.64q is also on line %d; keep one", key.Value, first)
		default:
			lines[key.Value] = key.Line
			pairs = append(pairs, pair{key, value})
		}
	}
	for _, source := range merged {
		source = resolve(source)
		if source.Kind != yaml.MappingNode {
			r.faultf(source, "<< can merge only mappings")
			continue
		}
		for _, p := range r.pairs(source) {
			if _, overridden := lines[p.key.Value]; !overridden {
				lines[p.key.Value] = p.key.Line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// hasOwnTag reports whether a value begins with a tag that is not one of YAML's. A lone ! counts,
// since dropping it would turn `filter: ! data.test` into its opposite.
func hasOwnTag(node *yaml.Node) bool {
	return node.Tag == "!" || !strings.HasPrefix(node.ShortTag(), "!!")
}
