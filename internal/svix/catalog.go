package svix

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"buf.build/go/protovalidate"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/cli/manifest"
)

const maxTypeDescription = 4096

func (e *Export) addEventTypes(types []eventType) {
	schemas := 0
	for _, t := range types {
		c := conversion{export: e, subject: "event type " + t.Name}
		switch {
		case t.Archived:
			c.note("left out of the catalog, since it is archived; subscriptions to it are kept")
		case t.FeatureFlag != "" || len(t.FeatureFlags) > 0:
			c.note("left out of the catalog, since a feature flag hides it and every customer sees Redial's catalog; subscriptions to it are kept")
		case protovalidate.Validate(&redialv1.EventType{Name: t.Name}) != nil:
			c.note("left out, since Redial does not take this name")
		default:
			if t.Deprecated {
				t.Description = strings.TrimSpace("Deprecated. " + t.Description)
			}
			entry := &redialv1.EventType{Name: t.Name, Description: c.shorten("description", t.Description, maxTypeDescription), Example: t.example()}
			e.EventTypes = append(e.EventTypes, c.annotate(manifest.NewEntry(entry)))
			schemas += min(len(t.Schemas), 1)
		}
	}
	if schemas > 0 {
		e.addGap("event types", "JSON Schemas are not kept, only their examples; types with a schema: %d", schemas)
	}
}

// example returns the first example in the newest version of the schema that has any.
func (t eventType) example() string {
	// Versions are whole numbers, so the longer is the greater.
	newestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(b, a)) }
	for _, version := range slices.SortedFunc(maps.Keys(t.Schemas), newestFirst) {
		var schema struct {
			Examples []json.RawMessage `json:"examples"`
			Example  json.RawMessage   `json:"example"` // As OpenAPI 3.0 spells it.
		}
		_ = json.Unmarshal(t.Schemas[version], &schema) // A schema of another shape has no example.
		if len(schema.Examples) > 0 {
			return string(schema.Examples[0])
		} else if schema.Example != nil {
			return string(schema.Example)
		}
	}
	return ""
}
