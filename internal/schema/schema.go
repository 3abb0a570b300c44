// Package schema checks an event's data against a JSON Schema. It does no I/O.
//
// The jsonschema library reads a schema, checks it against its draft and resolves its references.
// This package then walks the result itself. The library's own walk cannot be paused or
// limited, keeps every error that it finds, and expands 1e999999999 to compare it.
//
// Start at [Compile] and [Schema.Check].
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// base is the address that the library knows a schema by.
const base = "redial:///schema"

// A Schema is compiled, and safe for concurrent use.
type Schema struct {
	root  *jsonschema.Schema
	rules map[*jsonschema.Schema]*rule
	bytes int
}

// Compile reads a schema of draft 2020-12, or of draft 7 if its $schema says so. Its error says
// what is wrong in words that can follow the name of a field.
func Compile(text []byte) (*Schema, error) {
	switch {
	case len(text) > maxBytes:
		return nil, fmt.Errorf("is %d bytes, and the limit is 256 KiB", len(text))
	case !utf8.Valid(text):
		return nil, errors.New("is not valid UTF-8; encode it as UTF-8")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf(`must be JSON text, such as {"type":"object"}: %w`, err)
	}
	size := survey{dynamicAnchors: map[string]bool{}}
	if err := size.visit(document, 0); err != nil {
		return nil, err
	}

	patterns := patternSet{compiled: map[string]*pattern{}}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil) // The default reads files.
	compiler.UseRegexpEngine(patterns.compile)
	if err := compiler.AddResource(base, document); err != nil {
		return nil, explain(err)
	}
	s := &Schema{rules: map[*jsonschema.Schema]*rule{}}
	for _, location := range append(definitions(document), base) {
		s.root, err = compiler.Compile(location)
		if err != nil {
			return nil, explain(err)
		}
		if err := s.add(s.root); err != nil {
			return nil, err
		}
	}
	finished := map[*jsonschema.Schema]bool{}
	for node := range s.rules {
		if err := s.refuseLoop(node, finished); err != nil {
			return nil, err
		}
	}
	s.bytes = 8*len(text) + 1200*len(s.rules) + patterns.bytes
	return s, nil
}

// Bytes returns roughly how much memory the schema takes.
func (s *Schema) Bytes() int { return s.bytes }

// definitions returns the addresses of a document's definitions. The library would compile only
// those that are used, but the others are shown to customers too.
func definitions(document any) (locations []string) {
	object, _ := document.(map[string]any)
	for _, keyword := range []string{"$defs", "definitions"} {
		named, _ := object[keyword].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			locations = append(locations, base+"#/"+keyword+"/"+url.PathEscape(pointerEscapes.Replace(name)))
		}
	}
	return locations
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// add makes the rules of a subschema, and of all that it leads to.
func (s *Schema) add(node *jsonschema.Schema) error {
	switch {
	case node == nil || s.rules[node] != nil:
		return nil
	case !strings.HasPrefix(node.Location, base+"#"):
		return refersOutside(node.Location)
	case node.DraftVersion != 2020 && node.DraftVersion != 7:
		return errDraft
	}
	r := newRule(node)
	s.rules[node] = r
	inside := slices.Concat(r.inPlace(), r.tuple, slices.Collect(maps.Values(r.Properties)), slices.Collect(maps.Values(r.PatternProperties)))
	for _, next := range append(inside, r.rest, r.extra, r.Contains, r.PropertyNames, r.UnevaluatedItems, r.UnevaluatedProperties) {
		if err := s.add(next); err != nil {
			return err
		}
	}
	return nil
}

// refuseLoop finds references that lead back to their start without entering a property or an item.
func (s *Schema) refuseLoop(node *jsonschema.Schema, finished map[*jsonschema.Schema]bool) error {
	done, begun := finished[node]
	switch {
	case node == nil || done:
		return nil
	case begun:
		return fmt.Errorf("%.200s refers to itself without end; a reference back to it must be under properties or items", strings.TrimPrefix(node.Location, base))
	}
	finished[node] = false
	for _, next := range s.rules[node].inPlace() {
		if err := s.refuseLoop(next, finished); err != nil {
			return err
		}
	}
	finished[node] = true
	return nil
}

var errDraft = errors.New("must be of draft 2020-12 or draft 7; set $schema to https://json-schema.org/draft/2020-12/schema, or leave it out")

func refersOutside(address string) error {
	address = strings.TrimPrefix(address, "redial:///")
	return fmt.Errorf("refers to %.200q, which is outside it; copy what it needs into $defs", address)
}

// explain words an error of the library.
func explain(err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		if strings.Contains(outside.URL, "json-schema.org") {
			return errDraft
		}
		return refersOutside(outside.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = firstCause(invalid.Err)
	}
	return fmt.Errorf("is not a valid JSON Schema: %.400s", strings.ReplaceAll(err.Error(), base, ""))
}

func firstCause(err error) error {
	tree, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok || len(tree.Causes) == 0 {
		return err
	}
	return firstCause(tree.Causes[0])
}
