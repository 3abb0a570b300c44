package main

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A schema is a JSON Schema, as OpenAPI 3.1 uses it.
type schema struct {
	Description          string          `json:"description,omitempty"`
	Ref                  string          `json:"$ref,omitempty"`
	Type                 string          `json:"type,omitempty"`
	Format               string          `json:"format,omitempty"`
	AnyOf                []*schema       `json:"anyOf,omitempty"`
	Enum                 []string        `json:"enum,omitempty"`
	Pattern              string          `json:"pattern,omitempty"`
	MinLength            uint64          `json:"minLength,omitempty"`
	MaxLength            uint64          `json:"maxLength,omitempty"`
	Minimum              *float64        `json:"minimum,omitempty"`
	Maximum              *float64        `json:"maximum,omitempty"`
	Items                *schema         `json:"items,omitempty"`
	MinItems             uint64          `json:"minItems,omitempty"`
	MaxItems             uint64          `json:"maxItems,omitempty"`
	Required             []string        `json:"required,omitempty"`
	Properties           object[*schema] `json:"properties,omitempty"`
	AdditionalProperties *schema         `json:"additionalProperties,omitempty"`
	MaxProperties        uint64          `json:"maxProperties,omitempty"`

	// The rest is for the reference.
	Label     string   `json:"-"` // The type, in Markdown.
	Limits    []string `json:"-"` // The keywords above, in words.
	InRequest bool     `json:"-"` // Whether callers write the message, and don't only read it.
}

// plainSchemas holds protojson's form of each scalar and well-known type, by its name.
var plainSchemas = map[string]schema{
	"string": {Type: "string", Label: "string"},
	"bytes":  {Type: "string", Format: "byte", Label: "base64"},
	"bool":   {Type: "boolean", Label: "boolean"},
	"int32":  {Type: "integer", Format: "int32", Label: "integer"},
	"int64":  {Type: "string", Format: "int64", Pattern: `^-?[0-9]+$`, Label: "integer in a string"},
	"double": {Type: "number", Format: "double", Label: "number"},

	"google.protobuf.Timestamp": {Type: "string", Format: "date-time", Label: "time"},
	"google.protobuf.Duration":  {Type: "string", Pattern: `^-?[0-9]+(\.[0-9]{1,9})?s$`, Label: "duration"},
	"google.protobuf.FieldMask": {Type: "string", Label: "mask"},
}

func ref(name string) *schema {
	return &schema{Ref: "#/components/schemas/" + name, Label: fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))}
}

func messageSchema(message *protogen.Message, inRequest bool) (*schema, error) {
	s := &schema{Description: prose(message.Comments.Leading), Type: "object", InRequest: inRequest}
	for _, oneof := range message.Oneofs {
		if !oneof.Desc.IsSynthetic() {
			s.Description += " " + choiceSentence(oneof)
		}
	}
	for _, field := range message.Fields {
		property, err := fieldSchema(field, inRequest)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Desc.FullName(), err)
		}
		s.Properties.add(field.Desc.JSONName(), property)
		// An answer has every field, except for an unset field that is optional or part of a oneof.
		if (inRequest && mustBeGiven(field)) || (!inRequest && field.Oneof == nil) {
			s.Required = append(s.Required, field.Desc.JSONName())
		}
	}
	return s, nil
}

func fieldSchema(field *protogen.Field, inRequest bool) (*schema, error) {
	s, err := valueSchema(element(field))
	if err != nil {
		return nil, err
	}
	rules := rulesOf(field)
	switch {
	case field.Desc.IsMap():
		s = &schema{Type: "object", AdditionalProperties: s, Label: "map of " + s.Label}
	case field.Desc.IsList():
		s.restrict(rules.GetRepeated().GetItems())
		s = &schema{Type: "array", Items: s, Label: "list of " + s.Label}
	case inRequest && holdsJSON(field):
		s = &schema{AnyOf: []*schema{{Type: "object"}, {Type: "array", Items: &schema{}}, s}, Label: "JSON"}
	case field.Message != nil && !rules.GetRequired():
		s = &schema{AnyOf: []*schema{s, {Type: "null"}}, Label: s.Label}
	}
	s.restrict(rules)
	s.Description = strings.Join(append([]string{prose(field.Comments.Leading)}, unwrittenRules(rules)...), " ")
	return s, nil
}

func valueSchema(field *protogen.Field) (*schema, error) {
	name := field.Desc.Kind().String()
	if field.Message != nil {
		if field.Message.Desc.ParentFile().Package() == apiPackage {
			return ref(schemaName(field.Message)), nil
		}
		name = string(field.Message.Desc.FullName())
	}
	plain, ok := plainSchemas[name]
	if !ok {
		return nil, fmt.Errorf("the JSON form of %s is not known; add it to plainSchemas in tools/protoc-gen-apidoc", name)
	}
	return &plain, nil
}

// holdsJSON reports whether a request may give an object or an array for a string.
func holdsJSON(field *protogen.Field) bool {
	return field.Desc.Kind() == protoreflect.StringKind && (field.Desc.Name() == "data" || field.Desc.Name() == "example")
}
