package expression

import (
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

const (
	encodeFunction   = "json.encode"
	excerptFunction  = "json.excerpt"
	truncateFunction = "truncate"

	// The meter puts in the calls of these. No expression can spell their names.
	copyFunction    = "@copy"
	keyFunction     = "@key"
	sortFunction    = "@sort"
	flattenFunction = "@flatten"

	maxPrecision    = 100  // Of a number in format.
	maxFormatValues = 1000 // Each can become 400 bytes, as 1e308 does.
)

// building returns what the expressions that make values can use. CEL's own replace and join
// can make a terabyte from two megabytes, so they give way to versions that measure first.
func building() []cel.EnvOption {
	text, number, anything := cel.StringType, cel.IntType, cel.DynType
	of := func(arguments ...*cel.Type) []*cel.Type { return arguments }
	return []cel.EnvOption{
		ext.Bindings(),
		twoVariableMacros,
		cel.Function(insertFunction,
			cel.Overload("insert_entry", of(anything, anything, anything), anything, cel.FunctionBinding(insertEntry)),
			cel.Overload("insert_entries", of(anything, anything), anything, cel.BinaryBinding(insertEntries))),
		longNumberTo(cel.StringType),
		longNumberTo(cel.DoubleType),
		cel.Function("replace",
			cel.MemberOverload("string_replace_string_string", of(text, text, text), text, cel.FunctionBinding(replace)),
			cel.MemberOverload("string_replace_string_string_int", of(text, text, text, number), text, cel.FunctionBinding(replace))),
		cel.Function("join", cel.MemberOverload("list_join_string", of(cel.ListType(text), text), text, cel.BinaryBinding(join))),
		cel.Function(truncateFunction, cel.MemberOverload(truncateFunction, of(text, number), text, cel.BinaryBinding(truncate))),
		cel.Function(encodeFunction, cel.Overload(encodeFunction, of(anything), text, cel.UnaryBinding(encode))),
		cel.Function(excerptFunction, cel.Overload(excerptFunction, of(anything, number), text, cel.BinaryBinding(excerpt))),
		cel.Function(copyFunction, cel.Overload(copyFunction, of(anything), anything), cel.SingletonUnaryBinding(copyList)),
		cel.Function(keyFunction, cel.Overload(keyFunction, of(anything), anything), cel.SingletonUnaryBinding(checkKey)),
		cel.Function(sortFunction, cel.Overload(sortFunction, of(anything), anything), cel.SingletonUnaryBinding(sortMap)),
		cel.Function(flattenFunction, cel.Overload(flattenFunction, of(anything), anything), cel.SingletonUnaryBinding(flatten)),
	}
}

// CEL has checked the types of the arguments below.

func replace(args ...ref.Val) ref.Val {
	text, old, replacement := string(args[0].(types.String)), string(args[1].(types.String)), string(args[2].(types.String))
	count := strings.Count(text, old)
	if len(args) > 3 && args[3].(types.Int) >= 0 {
		count = min(count, int(args[3].(types.Int)))
	}
	if len(text)+count*(len(replacement)-len(old)) > MaxTextBytes {
		return types.NewErr("replace: %v", errTooLarge)
	}
	return types.String(strings.Replace(text, old, replacement, count))
}

func join(items, separator ref.Val) ref.Val {
	var parts []string
	between := string(separator.(types.String))
	size := -len(between)
	for all := items.(traits.Lister).Iterator(); all.HasNext() == types.True; {
		part, ok := all.Next().(types.String)
		if !ok {
			return types.NewErr("join: item %d is not a string; convert it with string()", len(parts))
		}
		parts, size = append(parts, string(part)), size+len(between)+len(part)
	}
	if size > MaxTextBytes {
		return types.NewErr("join: %v", errTooLarge)
	}
	return types.String(strings.Join(parts, between))
}

// truncate cuts a text that is longer than length, and ends it with an ellipsis. It counts
// in UTF-16, the strictest of the ways in which a service may count characters.
func truncate(value, length ref.Val) ref.Val {
	text, room, cut := string(value.(types.String)), int(length.(types.Int)), 0
	if room < 1 {
		return types.NewErr("the length must be at least 1, and is %d", room)
	}
	for i, r := range text {
		if room > 0 {
			cut = i // The ellipsis fits here.
		}
		room -= utf16.RuneLen(r)
		if room < 0 {
			return types.String(text[:cut] + "…")
		}
	}
	return value
}

func encode(value ref.Val) ref.Val {
	text, err := compactJSON(value, MaxTextBytes)
	if err != nil {
		return types.NewErr("%s: %v", encodeFunction, err)
	}
	return types.String(text)
}

// excerpt gives the beginning of a value as indented JSON, however large the value is.
func excerpt(value, length ref.Val) ref.Val {
	characters := min(max(int(length.(types.Int)), 0), MaxTextBytes/utf8.UTFMax)
	w := newWriter(utf8.UTFMax*characters, "  ")
	if err := w.write(value, 0); err != nil && !errors.Is(err, errTooLarge) {
		return types.NewErr("%s: %v", excerptFunction, err)
	}
	return truncate(types.String(w.String()), types.Int(characters))
}

// flatten readies the values of format. Lists and maps become JSON, because CEL copies the
// text of a nested value once for each level. Long numbers become their digits.
func flatten(values ref.Val) ref.Val {
	items, ok := values.(traits.Lister)
	if !ok {
		return values // The call of format will refuse it.
	}
	var flat []ref.Val
	size := 0
	for all := items.Iterator(); all.HasNext() == types.True; {
		item := all.Next()
		switch item.(type) {
		case traits.Lister, traits.Mapper, longNumber:
			item = encode(item)
		}
		text, _ := item.(types.String)
		flat, size = append(flat, item), size+len(text)
		switch {
		case types.IsError(item):
			return item
		case size > MaxTextBytes:
			return types.NewErr("format: %v", errTooLarge)
		case len(flat) > maxFormatValues:
			return types.NewErr("format takes at most %d values", maxFormatValues)
		}
	}
	return types.NewRefValList(types.DefaultTypeAdapter, flat)
}
