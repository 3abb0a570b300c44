package filter

import (
	"regexp/syntax"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

const (
	// maxPatternSize bounds the memory of a filter's patterns together. See [sizeOf].
	maxPatternSize = 2000
	// maxContainers bounds the depth of types. Checking one that is 300 deep takes many seconds.
	maxContainers = 16
)

// costly are the functions whose work or result can be many times their arguments.
var costly = []string{"replace", "join", "format", "quote", "indexOf", "lastIndexOf"}

// vet refuses what a [meter] cannot price, and what would be slow to type-check: chaining
// map(x, {x: x}) doubles the size of a type at each link.
func vet(root ast.Expr) error {
	patterns, containers := 0, 0
	for _, e := range nodes(root) {
		if isContainer(e) {
			containers++
		}
		switch name := e.AsCall().FunctionName(); {
		case containers > maxContainers:
			return refuse("it builds more than %d lists, maps and other containers", maxContainers)
		case e.Kind() == ast.StructKind:
			return refuse("it builds a message")
		case slices.ContainsFunc(e.AsMap().Entries(), func(entry ast.EntryExpr) bool { return !isLiteral(entry.AsMapEntry().Key()) }):
			return refuse("the keys of a map must be constants")
		case slices.Contains(costly, name):
			return refuse("%s is not offered, but contains, split and matches are", name)
		case name == overloads.Matches:
			size, err := patternSize(e.AsCall())
			if err != nil {
				return err
			}
			if patterns += size; patterns > maxPatternSize {
				return refuse("its patterns are too large, so use + or * for a long repeat")
			}
		}
	}
	return nil
}

// isContainer reports whether an expression's type can hold that of another of any depth.
func isContainer(e ast.Expr) bool {
	return e.Kind() == ast.MapKind || e.Kind() == ast.ListKind && !isConstant(e) ||
		slices.Contains([]string{"type", "of", "ofNonZeroValue"}, e.AsCall().FunctionName())
}

// patternSize checks and measures the pattern in a call of matches.
func patternSize(call ast.CallExpr) (int, error) {
	args := call.Args()
	if len(args) == 0 {
		return 0, refuse("matches needs a pattern")
	}
	pattern, ok := args[len(args)-1].AsLiteral().(types.String)
	if !ok {
		return 0, refuse("the pattern of matches must be one quoted string")
	}
	parsed, err := syntax.Parse(string(pattern), syntax.Perl)
	if err != nil {
		return 0, refuse("%.200s", err)
	}
	return sizeOf(parsed), nil
}

// sizeOf is about how many instructions a pattern compiles to, and so the most work that
// it does on a byte. A class as large as \pL counts as several, for the memory it takes.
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
