package main

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"text/template"
)

//go:embed reference.md.tmpl
var referenceTemplate string

var reference = template.Must(template.New("reference").Funcs(template.FuncMap{
	"introduction": func() string { return introduction },
	"anchor":       func(heading string) string { return "#" + strings.ToLower(heading) },
	"cell":         strings.NewReplacer("\n\n", " ", "|", `\|`).Replace,
	"json": func(example object[any]) (string, error) {
		text, err := json.Marshal(example)
		return string(text), err
	},
}).Parse(referenceTemplate))

// Notes returns what the reference says of a message's field after its type.
func (s *schema) Notes(name string) (notes []string) {
	if s.InRequest && slices.Contains(s.Required, name) {
		notes = append(notes, "required")
	}
	property := s.Properties.Get(name)
	notes = append(notes, property.Limits...)
	if property.Items != nil {
		for _, limit := range property.Items.Limits {
			notes = append(notes, "each "+limit)
		}
	}
	return notes
}
