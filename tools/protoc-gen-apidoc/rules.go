package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// registerRules makes the rules that a file defines, as rules.proto does, known to [rulesOf].
func registerRules(file *protogen.File) error {
	for _, extension := range file.Extensions {
		if err := protoregistry.GlobalTypes.RegisterExtension(dynamicpb.NewExtensionType(extension.Desc)); err != nil {
			return err
		}
	}
	return nil
}

// rulesOf returns a field's protovalidate rules, which are empty if the field has none.
func rulesOf(field *protogen.Field) *validate.FieldRules {
	// The options were decoded before registerRules ran, so they are decoded once more.
	early, _ := proto.GetExtension(field.Desc.Options(), validate.E_Field).(*validate.FieldRules)
	var rules validate.FieldRules
	encoded, err := proto.Marshal(early)
	if err = errors.Join(err, proto.Unmarshal(encoded, &rules)); err != nil {
		panic(err) // The compiler has accepted these very bytes.
	}
	return &rules
}

// mustBeGiven reports whether the rules refuse a request that leaves the field out.
func mustBeGiven(field *protogen.Field) bool {
	rules := rulesOf(field)
	switch {
	case rules.GetRequired():
		return !impliedByToken(field)
	case field.Desc.HasPresence(), rules.GetIgnore() != validate.Ignore_IGNORE_UNSPECIFIED:
		return false
	case field.Desc.IsList():
		return rules.GetRepeated().GetMinItems() > 0
	}
	text := rules.GetString()
	return field.Desc.Kind() == protoreflect.StringKind &&
		(text.GetMinLen() > 0 || text.HasPrefix() || len(text.GetIn()) > 0 || len(expressions(rules)) > 0)
}

// impliedByToken reports whether the server fills the field in for an organization's
// own token. Such a token can make none of the calls in organization.proto.
func impliedByToken(field *protogen.Field) bool {
	return field.Desc.Name() == "organization_id" && !strings.HasSuffix(field.Location.SourceFile, "/organization.proto")
}

// mustBeChosen reports whether one of the fields of a oneof must be set.
func mustBeChosen(oneof *protogen.Oneof) bool {
	rules, _ := proto.GetExtension(oneof.Desc.Options(), validate.E_Oneof).(*validate.OneofRules)
	return rules.GetRequired()
}

func choiceSentence(oneof *protogen.Oneof) string {
	var names []string
	for _, field := range oneof.Fields {
		names = append(names, field.Desc.JSONName())
	}
	howMany := "At most"
	if mustBeChosen(oneof) {
		howMany = "Exactly"
	}
	return fmt.Sprintf("%s one of `%s` is set.", howMany, strings.Join(names, "`, `"))
}

// restrict adds the rules for which JSON Schema has keywords.
func (s *schema) restrict(rules *validate.FieldRules) {
	limit := func(format string, args ...any) { s.Limits = append(s.Limits, fmt.Sprintf(format, args...)) }
	text, list := rules.GetString(), rules.GetRepeated()
	s.MinLength, s.MinItems = text.GetMinLen(), list.GetMinItems()
	s.MaxLength = text.GetMaxLen()
	if s.MaxLength > 0 {
		limit("at most %d characters", s.MaxLength)
	}
	s.MaxItems = list.GetMaxItems()
	if s.MaxItems > 0 {
		limit("at most %d items", s.MaxItems)
	}
	s.MaxProperties = rules.GetMap().GetMaxPairs()
	if s.MaxProperties > 0 {
		limit("at most %d entries", s.MaxProperties)
	}
	if text.HasPrefix() {
		s.Pattern = "^" + regexp.QuoteMeta(text.GetPrefix())
		limit("begins with `%s`", text.GetPrefix())
	}
	s.Enum = slices.Clone(text.GetIn())
	if len(s.Enum) > 0 {
		limit("one of `%s`", strings.Join(s.Enum, "`, `"))
		if rules.GetIgnore() == validate.Ignore_IGNORE_IF_ZERO_VALUE {
			s.Enum = append(s.Enum, "")
		}
	}
	if whole, fractional := rules.GetInt32(), rules.GetDouble(); whole.HasGte() || fractional.HasGte() {
		s.Minimum = new(float64(whole.GetGte()) + fractional.GetGte())
		limit("at least %v", *s.Minimum)
	}
	if whole, fractional := rules.GetInt32(), rules.GetDouble(); whole.HasLte() || fractional.HasLte() {
		s.Maximum = new(float64(whole.GetLte()) + fractional.GetLte())
		limit("at most %v", *s.Maximum)
	}
}

// unwrittenRules returns, as sentences, the rules for which JSON Schema has no keywords.
func unwrittenRules(rules *validate.FieldRules) (sentences []string) {
	if rules.GetDuration().HasLte() {
		sentences = append(sentences, fmt.Sprintf("It must be at most %ds.", rules.GetDuration().GetLte().GetSeconds()))
	}
	for _, rule := range expressions(rules) {
		sentences = append(sentences, "It "+rule.GetMessage()+".")
	}
	for _, rule := range expressions(rules.GetRepeated().GetItems()) {
		sentences = append(sentences, "Each "+rule.GetMessage()+".")
	}
	return sentences
}

// expressions returns a field's CEL rules: its own, and those that it takes from rules.proto.
func expressions(rules *validate.FieldRules) []*validate.Rule {
	all := slices.Clone(rules.GetCel())
	for field := range rules.GetString().ProtoReflect().Range {
		if field.IsExtension() {
			predefined, _ := proto.GetExtension(field.Options(), validate.E_Predefined).(*validate.PredefinedRules)
			all = append(all, predefined.GetCel()...)
		}
	}
	return all
}
