package expression

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

// insertFunction is what the macros transformMap and transformMapEntry call at each turn.
const insertFunction = "cel.@mapInsert"

// twoVariableMacros takes the macros of CEL's extension without its [insertFunction], which
// copies all the keys so far each time that it checks the types of its arguments.
func twoVariableMacros(env *cel.Env) (*cel.Env, error) {
	extension, err := cel.NewCustomEnv(ext.TwoVarComprehensions())
	if err != nil {
		return nil, err
	}
	return cel.Macros(extension.Macros()...)(env)
}

// insertEntry takes a macro's map, a key and a value.
func insertEntry(args ...ref.Val) ref.Val {
	return types.InsertMapKeyValue(args[0].(traits.Mapper), args[1], args[2])
}

func insertEntries(result, value ref.Val) ref.Val {
	entries, ok := value.(traits.Mapper)
	if !ok {
		return types.NewErr("transformMapEntry must give a map for each entry, and gave a %s", value.Type().TypeName())
	}
	for _, key := range sortedKeys(entries) {
		result = insertEntry(result, key, entries.Get(key))
		if types.IsError(result) {
			break
		}
	}
	return result
}

// copyList leaves any other value as it is. CEL's sum of two lists only points at them, so
// reading an item of a long chain of sums would take one unpaid step for each link.
func copyList(value ref.Val) ref.Val {
	list, ok := value.(traits.Lister)
	if !ok {
		return value
	}
	var items []ref.Val
	for all := list.Iterator(); all.HasNext() == types.True; {
		items = append(items, all.Next())
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}
