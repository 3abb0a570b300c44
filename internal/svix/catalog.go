package svix

import (
	"encoding/json"
	"maps"

	"buf.build/go/protovalidate"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/schema"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maxTypeDescription = 4096
	noExample          = "{}" // It is the example of a type that has none, and need not fit the schema.
)

func (e *Export) addEventType(t wire.EventType) {
	c := conversion{export: e, subject: "event type " + t.Name}
	if protovalidate.Validate(&redialv1.EventType{Name: t.Name}) != nil {
		c.note("left out, since Redial does not take this name")
		return
	}
	flagged := t.FeatureFlag != "" || len(t.FeatureFlags) > 0
	if flagged {
		c.note("hidden from every customer, as if archived, since Redial has no feature flags; subscriptions to it are kept")
	}
	entry := &redialv1.EventType{
		Name:        t.Name,
		Description: c.shorten("description", t.Description, maxTypeDescription),
		Deprecated:  t.Deprecated,
		Hidden:      flagged || t.Archived,
		Example:     noExample,
	}
	c.addSchema(entry, t)
	// These are given even if empty, so that applying a later export also clears them.
	e.EventTypes = append(e.EventTypes, c.annotate(manifest.NewEntry(entry, "description", "schema", "deprecated", "hidden")))
}

// addSchema gives a type the newest version of its schema, and the newest example. It leaves out
// whichever of the two a server would refuse.
func (c *conversion) addSchema(entry *redialv1.EventType, t wire.EventType) {
	maps.DeleteFunc(t.Schemas, func(_ string, text json.RawMessage) bool { return string(text) == "null" })
	versions := t.Versions()
	if len(versions) == 0 {
		return
	}
	if len(versions) > 1 {
		c.note("only version %s of its schema is carried over, since a type has one schema", versions[0])
	}
	text := t.Schemas[versions[0]]
	compiled, err := schema.Compile(text)
	if err != nil {
		c.note("its schema is left out (%v)", err)
	} else {
		entry.Schema = string(text)
	}

	example, refusal := webhook.ParseData([]byte(t.Example()))
	if refusal != nil {
		c.note("its example is left out (%v)", refusal)
		return
	}
	if compiled != nil && string(example) != noExample {
		problem := compiled.Check(webhook.Operator, example)
		if problem != "" {
			c.note("its example is left out, since it does not fit the schema (%s)", problem)
			return
		}
	}
	entry.Example = string(example)
}
