package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// MaxTextBytes is the limit on a value as JSON, and on the text that one call may make.
const MaxTextBytes = 1 << 20

const bytesWrittenInAStep = 16

// errTooLarge is the error of a value that is over [MaxTextBytes] as JSON.
var errTooLarge = errors.New("the result is over the limit of 1 MiB")

// JSON writes a value compactly, with the keys of its maps in order, so that equal values
// give equal bytes.
func (s *Session) JSON(value ref.Val) ([]byte, error) {
	if !s.inTurn {
		text, err := compactJSON(value, cheapSteps*bytesWrittenInAStep)
		if !errors.Is(err, errTooLarge) {
			return text, err
		}
		s.takeTurn()
	}
	text, err := compactJSON(value, MaxTextBytes)
	s.steps += len(text) / bytesWrittenInAStep
	return text, err
}

func compactJSON(value ref.Val, limit int) ([]byte, error) {
	w := newWriter(limit, "")
	if err := w.write(value, 0); err != nil {
		return nil, err
	}
	return bytes.Clone(w.Bytes()), nil // The buffer may be twice the size.
}

// A writer stops soon after its limit, since a few steps can build a list that holds the
// same list a billion times over. What it has written by then is a true beginning.
type writer struct {
	bytes.Buffer
	limit   int
	indent  string // Empty for compact JSON.
	scalars *json.Encoder
}

func newWriter(limit int, indent string) *writer {
	w := &writer{limit: limit, indent: indent}
	w.scalars = json.NewEncoder(&w.Buffer)
	w.scalars.SetEscapeHTML(false)
	return w
}

func (w *writer) write(value ref.Val, depth int) (err error) {
	if w.Len() > w.limit {
		return errTooLarge
	}
	switch v := value.(type) {
	case traits.Mapper:
		err = w.writeMap(v, depth)
	case traits.Lister:
		err = w.writeList(v, depth)
	case *types.Optional:
		if v.HasValue() {
			return w.write(v.GetValue(), depth)
		}
		w.WriteString("null")
	case types.Null:
		w.WriteString("null")
	case longNumber:
		w.WriteString(string(v))
	case types.String:
		err = w.writeScalar(string(v[:min(len(v), w.limit)]))
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return fmt.Errorf("JSON has no form for the number %v", v.Value())
		}
		err = w.writeScalar(v.Value())
	case types.Bool, types.Int, types.Uint, types.Bytes:
		err = w.writeScalar(v.Value())
	case types.Timestamp:
		err = w.writeScalar(v.UTC())
	case types.Duration:
		return w.write(v.ConvertToType(types.StringType), depth)
	default:
		return fmt.Errorf("JSON has no form for a %s", value.Type().TypeName())
	}
	if err == nil && w.Len() > w.limit {
		return errTooLarge
	}
	return err
}

func (w *writer) writeScalar(value any) error {
	if err := w.scalars.Encode(value); err != nil {
		return err
	}
	w.Truncate(w.Len() - len("\n"))
	return nil
}

func (w *writer) writeList(items traits.Lister, depth int) error {
	size, _ := items.Size().(types.Int)
	return w.writeItems("[", "]", int(size), depth, func(i int) error { return w.write(items.Get(types.Int(i)), depth+1) })
}

func (w *writer) writeMap(object traits.Mapper, depth int) error {
	keys := sortedKeys(object)
	return w.writeItems("{", "}", len(keys), depth, func(i int) error {
		if err, refused := checkKey(keys[i]).(*types.Err); refused {
			return err
		}
		if err := w.write(keys[i], depth); err != nil {
			return err
		}
		w.WriteString(":")
		if w.indent != "" {
			w.WriteString(" ")
		}
		return w.write(object.Get(keys[i]), depth+1)
	})
}

// checkKey gives back a key that JSON can have, or else an error.
func checkKey(key ref.Val) ref.Val {
	if key.Type() != types.StringType {
		return types.NewErr("a map has a key of the type %s, and JSON's keys are strings; convert it with string()", key.Type().TypeName())
	}
	return key
}

func (w *writer) writeItems(opening, closing string, count, depth int, writeItem func(int) error) error {
	w.WriteString(opening)
	for i := range count {
		if i > 0 {
			w.WriteString(",")
		}
		w.breakLine(depth + 1)
		if err := writeItem(i); err != nil {
			return err
		}
	}
	if count > 0 {
		w.breakLine(depth)
	}
	w.WriteString(closing)
	return nil
}

func (w *writer) breakLine(depth int) {
	if w.indent != "" {
		w.WriteString("\n" + strings.Repeat(w.indent, depth))
	}
}
