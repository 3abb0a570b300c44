package portal

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// spellingField holds the types by name that the visitor has saved or been asked about.
const spellingField = "spelling"

// queryMisspellings asks once about a type by name that is nearly one of the catalog's.
// The visitor may insist, since the catalog need not list every type.
func queryMisspellings(f *form, types catalog) {
	typed := f.Text("other_events")
	if f.Has("events", "*") || typed == f.Text(spellingField) {
		return
	}
	// A space may stand between two types, or in the place of a full stop.
	phrases := strings.Split(typed, ",")
	for _, name := range slices.Concat(phrases, strings.Fields(strings.Join(phrases, " "))) {
		if doubt := types.doubt(strings.TrimSpace(name)); doubt != "" {
			otherwise := "keep what you typed"
			if words := strings.Fields(name); len(words) > 1 {
				otherwise = "subscribe to “" + strings.Join(words, "” and “") + "” as separate types"
			}
			f.Fault("other_events", doubt+" Correct it, or send the form again to "+otherwise+".")
			f.Values.Set(spellingField, typed)
			return
		}
	}
}

// doubt suggests the catalog's type or family that differs from a name only in case and
// punctuation. It returns "" if there is none, or if the name is in the catalog.
func (c catalog) doubt(name string) string {
	letters := lettersOf(name)
	if letters == "" || c.offers(name) {
		return ""
	}
	for _, family := range c {
		known := []string{family.pattern}
		for _, t := range family.types {
			known = append(known, t.GetName())
		}
		if i := slices.IndexFunc(known, func(k string) bool { return lettersOf(k) == letters }); i >= 0 {
			return fmt.Sprintf("The catalog has no “%s”. Did you mean %s?", name, known[i])
		}
	}
	return ""
}

func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '*' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
