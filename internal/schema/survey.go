package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// The limits on a schema. The library's time grows with the square of the parts, and its memory
// with the parts times the lengths of their places.
const (
	maxBytes      = 256 << 10 // Of its text.
	maxParts      = 5000      // Objects, arrays and booleans, since any of those may be or hold a subschema.
	maxPlaceBytes = 1024      // Of the JSON pointer to a part.
	maxDigits     = 400       // Of a number, before or after its point. Every float64 is within it.
)

// countKeyword matches the keywords whose values the library cuts down to 64 bits.
var countKeyword = regexp.MustCompile(`^(min|max)(Length|Items|Properties|Contains)$`)

var largestCount = parseDecimal("1e9")

// A survey keeps a document within the limits, before the library sees it.
type survey struct {
	parts          int
	dynamicAnchors map[string]bool
}

func (s *survey) visit(value any, placeBytes int) error {
	switch value := value.(type) {
	case nil, string:
		return nil
	case json.Number:
		d := parseDecimal(string(value))
		if len(value) > 2*maxDigits || d.magnitude() > maxDigits || d.exponent < -maxDigits {
			return fmt.Errorf("has the number %.30s, and the limit is %d digits on each side of the point", value, maxDigits)
		}
		return nil
	}
	s.parts++
	switch {
	case s.parts > maxParts:
		return errors.New("has more than the limit of 5,000 objects, arrays and booleans; share the repeated ones in $defs")
	case placeBytes > maxPlaceBytes:
		return errors.New("is nested too deeply: the path to a part may have 1,024 bytes; move the inner parts to $defs")
	}
	items, _ := value.([]any)
	for _, item := range items {
		if err := s.visit(item, placeBytes+len("/0")); err != nil {
			return err
		}
	}
	object, _ := value.(map[string]any)
	return s.visitMembers(object, placeBytes)
}

func (s *survey) visitMembers(object map[string]any, placeBytes int) error {
	// With one anchor to a name, $dynamicRef means what $ref does.
	if anchor, ok := object["$dynamicAnchor"].(string); ok {
		if s.dynamicAnchors[anchor] {
			return fmt.Errorf("has the $dynamicAnchor %.50q twice, which is not supported; use $ref", anchor)
		}
		s.dynamicAnchors[anchor] = true
	}
	for name, member := range object {
		if err := s.visit(member, placeBytes+len(name)+1); err != nil {
			return err
		}
		count, isNumber := member.(json.Number)
		if isNumber && countKeyword.MatchString(name) && parseDecimal(string(count)).compare(largestCount) > 0 {
			object[name] = json.Number("1e9") // No data has so many of anything.
		}
	}
	return nil
}
