package expression

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	// Cost is counted in steps. Reading a field is one step, and so is a call.
	bytesPerStep = 16
	zoneCost     = 300 // A time zone is read from disk each time that it is named.

	payFunction = "@pay" // No expression can spell this name.
)

// pay(value, i) gives back the value, and costs the meter's i-th price for it.
var pay = cel.Function(payFunction, cel.Overload(payFunction, []*cel.Type{cel.DynType, cel.IntType}, cel.DynType),
	cel.SingletonBinaryBinding(func(value, _ ref.Val) ref.Val { return value }))

var factory = ast.NewExprFactory()

// A price says how many steps it takes to work on a value.
type price func(ref.Val) int

// A meter makes an expression pay for its work beforehand. CEL charges for a call only once
// it has run, and counts many calls as one step whatever their arguments, such as size, == on
// nested values and + on fields of data. So each argument goes through [pay] first.
type meter struct {
	limit  int
	builds bool // See [Dialect].
	prices []price
	nextID int64
}

// newMeter rewrites an expression that has been vetted and checked.
func newMeter(checked *ast.AST, limit int, builds bool) *meter {
	m := &meter{limit: limit, builds: builds, nextID: ast.MaxID(checked)}
	for _, e := range nodes(checked.Expr()) {
		switch e.Kind() {
		case ast.CallKind:
			m.chargeCall(e)
		case ast.ComprehensionKind:
			m.chargeLoop(e)
		case ast.MapKind:
			rewriteMap(e, m.chargeKey, func(value ast.Expr) ast.Expr { return value })
		default:
		}
	}
	return m
}

// CallCost is called by CEL after each call.
func (m *meter) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	steps := 1
	switch {
	case function == payFunction:
		if i, ok := args[1].(types.Int); ok {
			steps = m.prices[i](args[0])
		}
	case len(args) == 2 && strings.HasPrefix(function, "get"):
		steps = zoneCost
	case slices.Contains(writing, function):
		steps += textPrice(result) // These stop at [MaxTextBytes], so they may pay afterwards.
	}
	return new(uint64(max(steps, 0)))
}

func (m *meter) charge(e ast.Expr, p price) ast.Expr {
	m.prices = append(m.prices, p)
	m.nextID += 2
	return factory.NewCall(m.nextID, payFunction, e, factory.NewLiteral(m.nextID-1, types.Int(len(m.prices)-1)))
}

// chargeKey is for building a map, which hashes each key.
func (m *meter) chargeKey(key ast.Expr) ast.Expr {
	if isLiteral(key) {
		return key
	}
	return m.through(keyFunction, m.charge(key, textPrice))
}

// through passes a value through one of the functions that no expression can name.
func (m *meter) through(function string, e ast.Expr) ast.Expr {
	m.nextID++
	return factory.NewCall(m.nextID, function, e)
}

func (m *meter) chargeCall(e ast.Expr) {
	call := e.AsCall()
	args := slices.Clone(call.Args())
	if call.IsMemberFunction() {
		args = slices.Insert(args, 0, call.Target())
	}
	// CEL lets a macro add to its list in place only if the call still reads @result + [item].
	// Otherwise each item would nest the list one level deeper.
	if call.FunctionName() == operators.Add && isResult(args[0]) && args[1].Kind() == ast.ListKind {
		item := m.charge(args[1].AsList().Elements()[0], m.wholePrice)
		args[1].SetKindCase(factory.NewList(args[1].ID(), []ast.Expr{item}, nil))
		return
	}
	for i := range args {
		if p := m.priceOf(call, args, i); p != nil {
			args[i] = m.charge(args[i], p)
		}
	}
	if call.FunctionName() == "format" {
		args[1] = m.through(flattenFunction, args[1])
	}
	if call.FunctionName() == operators.Add && m.builds {
		args[0], args[1] = m.through(copyFunction, args[0]), m.through(copyFunction, args[1])
	}
	if call.IsMemberFunction() {
		e.SetKindCase(factory.NewMemberCall(e.ID(), call.FunctionName(), args[0], args[1:]...))
	} else {
		e.SetKindCase(factory.NewCall(e.ID(), call.FunctionName(), args...))
	}
}

// chargeLoop makes each turn pay for the constants in its body, which CEL takes as free.
func (m *meter) chargeLoop(e ast.Expr) {
	loop, constants := e.AsComprehension(), 0
	for _, part := range nodes(loop.LoopStep()) {
		if isConstant(part) {
			constants += 1 + 4*textPrice(part.AsLiteral())
		}
	}
	condition, steps := loop.LoopCondition(), constants/4
	if isLiteral(condition) {
		steps = max(steps, 1) // A whole turn of filter(x, false) would be free.
	}
	if steps > 0 {
		condition = m.charge(condition, func(ref.Val) int { return steps })
	}
	var items ast.Expr
	if m.builds {
		items = m.through(sortFunction, m.charge(loop.IterRange(), sortPrice))
	} else {
		items = m.charge(loop.IterRange(), keysPrice)
	}
	e.SetKindCase(factory.NewComprehensionTwoVar(e.ID(), items,
		loop.IterVar(), loop.IterVar2(), loop.AccuVar(), loop.AccuInit(), condition, loop.LoopStep(), loop.Result()))
}

// priceOf returns the price of a call's i-th argument, or nil if its size makes no difference.
func (m *meter) priceOf(call ast.CallExpr, args []ast.Expr, i int) price {
	function := call.FunctionName()
	if function == overloads.Matches && i == 0 {
		size, _ := patternSize(call) // It has been vetted.
		return func(text ref.Val) int { return 2 * size * (1 + textPrice(text)) }
	}
	if isConstant(args[i]) || isResult(args[i]) {
		return nil
	}
	switch function {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional, operators.NotStrictlyFalse,
		operators.OptSelect, "or", "orValue", "hasValue", "value", "first", "last", "dyn", "type":
		return nil
	case operators.Index, operators.OptIndex:
		if i == 0 {
			return nil
		}
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
		overloads.StartsWith, overloads.EndsWith:
		if slices.ContainsFunc(args, isLiteral) {
			return nil // These stop at the end of the shorter argument.
		}
	case operators.In:
		if i == 1 {
			return m.searchPrice
		}
	case overloads.Size:
		return textPrice
	case excerptFunction:
		// An excerpt reads little more than the keys of the maps that it begins, so even the largest data can have one.
		most := meter{limit: m.limit / 5}
		return func(value ref.Val) int { return min(most.wholePrice(value), most.limit) }
	case truncateFunction:
		return nil // It reads only what it keeps, and pays afterwards.
	case "split":
		return func(text ref.Val) int { return 4 * textPrice(text) } // Each byte may become an item.
	}
	return m.wholePrice
}

// isResult reports whether an expression is a macro's result so far, which is added to in place.
func isResult(e ast.Expr) bool { return strings.HasPrefix(e.AsIdent(), "@") }

func isConstant(e ast.Expr) bool {
	return isLiteral(e) || e.Kind() == ast.ListKind && !slices.ContainsFunc(e.AsList().Elements(), func(item ast.Expr) bool { return !isLiteral(item) })
}

func textPrice(value ref.Val) int {
	switch text := value.(type) {
	case types.String:
		return len(text) / bytesPerStep
	case types.Bytes:
		return len(text) / bytesPerStep
	case longNumber:
		return len(text) / bytesPerStep
	}
	return 0
}

// keysPrice is for starting a loop, which copies the keys of a map.
func keysPrice(value ref.Val) int {
	if object, ok := value.(traits.Mapper); ok {
		size, _ := object.Size().(types.Int)
		return int(size)
	}
	return 0
}

// sortPrice is for starting a loop that takes the keys of a map in order.
func sortPrice(value ref.Val) (steps int) {
	if object, ok := value.(traits.Mapper); ok {
		for keys := object.Iterator(); keys.HasNext() == types.True; {
			steps += 4 + textPrice(keys.Next())
		}
	}
	return steps
}

func (m *meter) searchPrice(value ref.Val) int {
	if _, ok := value.(traits.Mapper); ok {
		return 0
	}
	return m.wholePrice(value)
}

func (m *meter) wholePrice(value ref.Val) int { return m.addWhole(0, value) }

// addWhole stops counting at the limit, since a few steps can build a list that holds
// the same list a billion times over.
func (m *meter) addWhole(steps int, value ref.Val) int {
	switch v := value.(type) {
	case *types.Optional:
		if v.HasValue() {
			return m.addWhole(steps+1, v.GetValue())
		}
	case traits.Lister:
		for items := v.Iterator(); steps <= m.limit && items.HasNext() == types.True; {
			steps = m.addWhole(steps+2, items.Next())
		}
	case traits.Mapper:
		for keys := v.Iterator(); steps <= m.limit && keys.HasNext() == types.True; {
			key := keys.Next()
			steps = m.addWhole(steps+8+textPrice(key), v.Get(key))
		}
	}
	return steps + textPrice(value)
}
