package expression

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// doubleDigits is the most significant digits that are needed to write a double.
const doubleDigits = 17

// KeepNumbersExact changes data from [ParseData] in place, so that CEL rounds no number
// that is too long for it.
func KeepNumbersExact(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = KeepNumbersExact(item)
		}
	case []any:
		for i, item := range v {
			v[i] = KeepNumbersExact(item)
		}
	case json.Number:
		return parseNumber(string(v))
	}
	return value
}

func parseNumber(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return types.Uint(n)
		}
		return longNumber(text)
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	if len(digits) > doubleDigits {
		return longNumber(text)
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && (n != 0 || digits == "") {
		return types.Double(n)
	}
	return longNumber(text)
}

// A longNumber is the text of a JSON number that none of CEL's types can hold. An
// expression can pass it on, or convert it with string or double, but not compute with it.
type longNumber string

var longNumberType = cel.OpaqueType("long_number")

func (n longNumber) Type() ref.Type              { return longNumberType }
func (n longNumber) Value() any                  { return json.Number(n) }
func (n longNumber) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(n)) }

func (n longNumber) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a long number cannot become a %v", to)
}

func (n longNumber) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.TypeType:
		return longNumberType
	case types.StringType, types.DoubleType:
		return types.String(n).ConvertToType(to)
	}
	return types.NewErr("a long number cannot become a %s", to.TypeName())
}

// longNumberTo extends the conversion function of a type to long numbers.
func longNumberTo(to *cel.Type) cel.EnvOption {
	return cel.Function(to.TypeName(), cel.Overload("long_number_to_"+to.TypeName(), []*cel.Type{longNumberType}, to,
		cel.UnaryBinding(func(n ref.Val) ref.Val { return n.ConvertToType(to) })))
}
