package expression

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/redial-webhooks/redial/internal/list"
)

const (
	// maxPatternSize bounds the memory of an expression's patterns together. See [sizeOf].
	maxPatternSize = 2000
	// maxContainers bounds the depth of types. Checking one that is 300 deep takes many seconds.
	maxContainers = 16
)

var (
	// unpriced are the functions whose work or result can be many times their arguments.
	unpriced = []string{"indexOf", "lastIndexOf", "quote"}
	// writing are the functions that are priced by the text that they make. See [building].
	writing = []string{"replace", "join", "format", encodeFunction, excerptFunction, truncateFunction}
)

// vet refuses what a [meter] cannot price, and what would be slow to type-check: chaining
// map(x, {x: x}) doubles the size of a type at each link.
func (l *Language) vet(root ast.Expr) error {
	patterns, containers := 0, 0
	for _, e := range nodes(root) {
		if isWrapper(e) || !l.Builds && isContainer(e) {
			containers++
		}
		switch name := e.AsCall().FunctionName(); {
		case containers > maxContainers && l.Builds:
			return fmt.Errorf("it calls type, optMap and optional.of more than %d times", maxContainers)
		case containers > maxContainers:
			return fmt.Errorf("it builds more than %d lists, maps and other containers", maxContainers)
		case e.Kind() == ast.StructKind:
			return errors.New("it builds a message")
		case !l.Builds && slices.ContainsFunc(e.AsMap().Entries(), func(entry ast.EntryExpr) bool { return !isLiteral(entry.AsMapEntry().Key()) }):
			return errors.New("the keys of a map must be constants")
		case slices.Contains(unpriced, name), !l.Builds && slices.Contains(writing, name):
			return fmt.Errorf("%s is not offered, but contains, split and matches are", name)
		case name == overloads.Matches:
			size, err := patternSize(e.AsCall())
			if err != nil {
				return err
			}
			patterns += size
			if patterns > maxPatternSize {
				return errors.New("its patterns are too large, so use + or * for a long repeat")
			}
		}
	}
	return nil
}

// isContainer reports whether an expression's type can hold that of another of any depth.
func isContainer(e ast.Expr) bool {
	return e.Kind() == ast.MapKind || e.Kind() == ast.ListKind && !isConstant(e)
}

// isWrapper is [isContainer] for the calls whose type holds that of their argument.
func isWrapper(e ast.Expr) bool {
	return slices.Contains([]string{"type", "of", "ofNonZeroValue"}, e.AsCall().FunctionName())
}

// eraseItemTypes passes the items of every list and map through dyn. Their types then
// do not nest, so an expression may build any number of them. It does the same for the two
// results of a condition, which can then differ as JSON's values do: paid ? "yes" : null.
func eraseItemTypes(parsed *ast.AST) {
	id := ast.MaxID(parsed)
	dyn := func(value ast.Expr) ast.Expr {
		id++
		return factory.NewCall(id, overloads.TypeConvertDyn, value)
	}
	erase := func(item ast.Expr) ast.Expr {
		if isLiteral(item) {
			return item
		}
		return dyn(item)
	}
	for _, e := range nodes(parsed.Expr()) {
		switch call := e.AsCall(); {
		case e.Kind() == ast.ListKind:
			e.SetKindCase(factory.NewList(e.ID(), list.Map(e.AsList().Elements(), erase), e.AsList().OptionalIndices()))
		case e.Kind() == ast.MapKind:
			rewriteMap(e, erase, erase)
		case call.FunctionName() == operators.Conditional && !isResult(call.Args()[2]):
			e.SetKindCase(factory.NewCall(e.ID(), operators.Conditional, call.Args()[0], dyn(call.Args()[1]), dyn(call.Args()[2])))
		}
	}
}

func rewriteMap(e ast.Expr, key, value func(ast.Expr) ast.Expr) {
	e.SetKindCase(factory.NewMap(e.ID(), list.Map(e.AsMap().Entries(), func(old ast.EntryExpr) ast.EntryExpr {
		entry := old.AsMapEntry()
		return factory.NewMapEntry(old.ID(), key(entry.Key()), value(entry.Value()), entry.IsOptional())
	})))
}

// patternSize checks and measures the pattern in a call of matches.
func patternSize(call ast.CallExpr) (int, error) {
	args := call.Args()
	if len(args) == 0 {
		return 0, errors.New("matches needs a pattern")
	}
	pattern, ok := args[len(args)-1].AsLiteral().(types.String)
	if !ok {
		return 0, errors.New("the pattern of matches must be one quoted string")
	}
	parsed, err := syntax.Parse(string(pattern), syntax.Perl)
	if err != nil {
		return 0, fmt.Errorf("%.200s", err.Error())
	}
	return sizeOf(parsed), nil
}

// sizeOf is about how many instructions a pattern compiles to, and so the most work that
// it does on a byte. A character class as large as \pL counts as several, for the memory it takes.
func sizeOf(pattern *syntax.Regexp) int {
	if pattern.Op == syntax.OpLiteral {
		return len(pattern.Rune)
	}
	size := 1 + len(pattern.Rune)/64
	for _, part := range pattern.Sub {
		size += sizeOf(part)
	}
	return min(size*max(1, pattern.Min, pattern.Max), maxPatternSize+1) // Nested repeats could overflow.
}

// nodes lists an expression and all its parts, each after its own parts.
func nodes(root ast.Expr) (all []ast.Expr) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) { all = append(all, e) }))
	return all
}

func isLiteral(e ast.Expr) bool { return e.Kind() == ast.LiteralKind }
