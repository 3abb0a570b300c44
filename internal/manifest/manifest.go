// Package manifest reads and writes configuration files: the defaults, and lists of policies,
// event types, organizations and webhooks, in YAML or JSON.
//
// An entry's fields are those of the API's message for it, found through the Protobuf
// descriptors, so a new setting in the API is a new setting in the file. The package
// calls no server; the apply package does. Start at [Read] and [File.YAML].
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A File holds a configuration.
type File struct {
	Defaults *Entry // Nil if the file has none.

	Policies, EventTypes, Organizations, Webhooks []*Entry
}

// A section is one of a file's four lists.
type section struct {
	name    string
	message proto.Message // Of the type that holds an entry's settings.
	entries *[]*Entry
}

func (f *File) sections() []section {
	return []section{
		{"policies", new(redialv1.Policy), &f.Policies},
		{"event_types", new(redialv1.EventType), &f.EventTypes},
		{"organizations", new(redialv1.CreateOrganizationRequest), &f.Organizations},
		{"webhooks", new(redialv1.CreateWebhookRequest), &f.Webhooks},
	}
}

// Len returns the number of entries in the file.
func (f *File) Len() int {
	n := len(f.Policies) + len(f.EventTypes) + len(f.Organizations) + len(f.Webhooks)
	if f.Defaults != nil {
		n++
	}
	return n
}

// An Entry describes the defaults, or one policy, event type, organization or webhook.
type Entry struct {
	// Settings is a Defaults, a Policy, an EventType, a CreateOrganizationRequest or a CreateWebhookRequest.
	Settings proto.Message
	// Given names the fields that the file gives, the empty ones included.
	Given map[protoreflect.Name]bool
	// ID is a webhook's identity in the file. It may be empty.
	ID string
	// Comments are written above the entry. [Read] leaves them empty.
	Comments []string

	// The rest is set by [Read].

	// Line is where the entry begins.
	Line int
	// Removed holds, for each field that is a map, the keys whose value is null.
	Removed map[protoreflect.Name][]string
	// Faulty names the fields that are at fault. They are in neither Settings nor Given.
	Faulty map[protoreflect.Name]bool

	lines     map[string]int                   // By path, such as "events[1]" or "headers.X-Team".
	variables map[protoreflect.Name][]variable // Those that each field, and each nested field, uses.
}

// NewEntry returns an entry that gives the fields that are set, and also the named ones.
func NewEntry(settings proto.Message, evenIfEmpty ...protoreflect.Name) *Entry {
	e := &Entry{Settings: settings, Given: make(map[protoreflect.Name]bool)}
	for field := range settings.ProtoReflect().Range {
		e.Given[field.Name()] = true
	}
	for _, name := range evenIfEmpty {
		e.Given[name] = true
	}
	return e
}

// Fields returns the fields that the entry could give, in the API's order.
func (e *Entry) Fields() []protoreflect.FieldDescriptor {
	return fieldsOf(e.Settings.ProtoReflect().Descriptor())
}

func fieldsOf(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	var fields []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		switch field := message.Fields().Get(i); field.Name() {
		case "request_id", "etag", "idle_timeout": // These belong to one call, to one version, and to a temporary webhook.
		case "created_at", "updated_at": // The server sets these.
		case "no_signatures", "ignore_defaults": // A file says these by giving a field empty.
		default:
			fields = append(fields, field)
		}
	}
	return fields
}

// keyOf returns a field's name in a file. It is the API's, except that an organization's
// id is "id", as it is when the API returns an organization.
func keyOf(field protoreflect.FieldDescriptor) string {
	if field.FullName() == "redial.v1.CreateOrganizationRequest.organization_id" {
		return "id"
	}
	return string(field.Name())
}

// UsesVariables reports whether a field's value came from the environment, even in part.
// Such a value must not be printed. The name may be that of a nested field, as in "kafka.topic".
func (e *Entry) UsesVariables(name protoreflect.Name) bool { return len(e.variables[name]) > 0 }

// SetAside marks a field as faulty and takes it out, so that the other fields can be checked.
func (e *Entry) SetAside(name protoreflect.Name) {
	settings := e.Settings.ProtoReflect()
	if field := settings.Descriptor().Fields().ByName(name); field != nil {
		settings.Clear(field)
	}
	delete(e.Given, name)
	e.Faulty[name] = true
}

// FieldOf returns the field that a path such as "events[1]" begins with.
func FieldOf(path string) protoreflect.Name {
	if end := strings.IndexAny(path, ".["); end >= 0 {
		path = path[:end]
	}
	return protoreflect.Name(path)
}

// Faultf describes a problem with the value at a path, or with the whole entry if the path
// is empty. A variable's value in the text is replaced by the variable's name.
func (e *Entry) Faultf(path, format string, args ...any) Fault {
	problem := fmt.Sprintf(format, args...)
	line := e.lineOf(path)
	// The API names a map's faulty key first, as in `"Host" is reserved`.
	if quoted, err := strconv.QuotedPrefix(problem); err == nil {
		key, _ := strconv.Unquote(quoted) // QuotedPrefix has checked the quoting.
		line = cmp.Or(e.lines[path+"."+key], line)
	}
	for _, v := range e.variables[FieldOf(path)] {
		problem = v.hide(problem)
	}
	if field := e.Settings.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(path)); field != nil {
		path = keyOf(field)
	}
	if path != "" {
		problem = path + ": " + problem
	}
	return Fault{line, problem}
}

// lineOf returns the line of the longest part of a path that the file has.
func (e *Entry) lineOf(path string) int {
	for ; path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if line, ok := e.lines[path]; ok {
			return line
		}
	}
	return e.Line
}

// A Fault is something wrong with a file.
type Fault struct {
	Line    int
	Problem string
}

// SortFaults puts faults in the order of their lines. It drops repeats, which come of a
// faulty anchor that many entries use.
func SortFaults(faults []Fault) []Fault {
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Problem, b.Problem))
	})
	return slices.Compact(faults)
}
