package expression

import (
	"cmp"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A sortedMap is a map whose loops take its keys in order. CEL's own take them in Go's
// order, which is random, so a retry would carry another body.
type sortedMap struct{ traits.Mapper }

// sortMap leaves a list as it is.
func sortMap(value ref.Val) ref.Val {
	if object, ok := value.(traits.Mapper); ok {
		return sortedMap{object}
	}
	return value
}

// Fold is how CEL runs a loop.
func (m sortedMap) Fold(loop traits.Folder) {
	for _, key := range sortedKeys(m.Mapper) {
		if !loop.FoldEntry(key, m.Get(key)) {
			return
		}
	}
}

func sortedKeys(object traits.Mapper) (keys []ref.Val) {
	for all := object.Iterator(); all.HasNext() == types.True; {
		keys = append(keys, all.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), cmp.Compare(keyText(a), keyText(b)))
	})
	return keys
}

func keyText(key ref.Val) string {
	if text, ok := key.(types.String); ok {
		return string(text)
	}
	return fmt.Sprint(key.Value())
}
