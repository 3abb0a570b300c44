package manifest

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v4"
)

// ToJSON returns a file of JSON or YAML, of any shape, as JSON. Numbers keep their digits, and
// ${NAME} is only text.
func ToJSON(text []byte) ([]byte, []Fault) {
	documents, fault := parse(text)
	if fault != nil {
		return nil, []Fault{*fault}
	}
	documents = slices.DeleteFunc(documents, isNull)
	switch {
	case len(documents) == 0:
		return nil, []Fault{{1, "the file is empty"}}
	case len(documents) > 1:
		return nil, []Fault{{documents[1].Line, "a second document begins here; keep one to a file"}}
	}
	var r reader
	copied := r.verbatim(documents[0])
	return appendJSON(nil, copied), SortFaults(r.faults)
}

// verbatim copies a tree with its aliases and merges replaced, and its literals spelled as in JSON.
func (r *reader) verbatim(node *yaml.Node) *yaml.Node {
	node = resolve(node)
	copied := &yaml.Node{Kind: node.Kind, Value: node.Value}
	switch tag := node.ShortTag(); {
	case hasOwnTag(node):
		r.faultf(node, "a value begins with !, which YAML takes for a tag; put it in quotes")
	case node.Kind == yaml.MappingNode:
		for _, p := range r.pairs(node) {
			copied.Content = append(copied.Content, textNode(p.key.Value), r.verbatim(p.value))
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			copied.Content = append(copied.Content, r.verbatim(item))
		}
	case tag == "!!null":
		copied.Value = "null"
	case tag == "!!bool":
		copied.Value = strings.ToLower(node.Value)
	case tag == "!!int", tag == "!!float", node.Style == 0 && json.Valid([]byte(node.Value)): // YAML takes 1e400 for text.
		copied.Value = r.number(node)
	default:
		return textNode(node.Value)
	}
	return copied
}

// leadingZero matches numbers such as 017, which the versions of YAML read differently.
var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]`)

// number spells one of YAML's numbers, such as .5 or 0xFF, as JSON does.
func (r *reader) number(node *yaml.Node) string {
	if json.Valid([]byte(node.Value)) {
		return node.Value
	}
	whole, isWhole := new(big.Int).SetString(node.Value, 0)
	fraction, err := decimal.NewFromString(strings.ReplaceAll(node.Value, "_", ""))
	switch {
	case leadingZero.MatchString(node.Value):
	case isWhole:
		return whole.String()
	case err == nil && max(fraction.Exponent(), -fraction.Exponent()) < 400:
		return fraction.String()
	}
	r.faultf(node, "JSON has no number %.64s; write it as JSON would, or put it in quotes if it is text", node.Value)
	return "null"
}
