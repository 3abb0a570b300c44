// Package filter decides whether an event passes a webhook's filter, which is a CEL
// expression over type and data. It does no I/O. Start at [Passes].
package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("type", cel.StringType),
		cel.Variable("data", cel.DynType),
		cel.CrossTypeNumericComparisons(true), // JSON does not tell 1 from 1.0.
		cel.OptionalTypes(),
		ext.Strings(ext.StringsVersion(4)), // Later ones set prices that would override the meter's.
		pay,
	)
})

// compiled spares a publish the compiling, which takes far longer than a match.
var compiled, _ = lru.New[string, cel.Program](4096) // It fails only on a size below 1.

// Check refuses an expression that cannot be a filter. An empty one passes everything.
func Check(expression string) (err error) {
	if expression != "" {
		_, err = compile(expression)
	}
	return err
}

func compile(expression string) (cel.Program, error) {
	if program, ok := compiled.Get(expression); ok {
		return program, nil
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	ast, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, refuseFirst(issues)
	}
	if err := vet(ast.NativeRep().Expr()); err != nil {
		return nil, err
	}
	if ast, issues = env.Check(ast); issues.Err() != nil {
		return nil, refuseFirst(issues)
	}
	if result := ast.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, refuse("it gives a %s, not true or false", result)
	}
	program, err := env.Program(ast, cel.CostTracking(newMeter(ast.NativeRep())), cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, refuse("%.200s", err)
	}
	compiled.Add(expression, program)
	return program, nil
}

func refuseFirst(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return refuse("%.200s at line %d, column %d", first.Message, first.Location.Line(), first.Location.Column()+1)
}

func refuse(format string, args ...any) error {
	return webhook.Invalid("filter", "%s; write a CEL expression over type and data, such as data.amount >= 100", fmt.Sprintf(format, args...))
}

// A Subject is an event as filters see it. Its data is parsed at most once, and only if
// a filter looks at it. It is not safe for concurrent use.
type Subject struct {
	Type string
	Data []byte

	variables map[string]any
}

// Passes reports whether an expression is true of an event. One that fails is not.
func Passes(expression string, s *Subject) bool {
	if expression == "" {
		return true
	}
	program, err := compile(expression)
	if err != nil {
		return false
	}
	if s.variables == nil {
		// CEL calls a function to get the value of its variable.
		s.variables = map[string]any{"type": s.Type, "data": sync.OnceValue(s.parse)}
	}
	result, _, err := program.Eval(s.variables)
	return err == nil && result == types.True
}

// parse keeps whole numbers as integers, so that large ids compare exactly.
func (s *Subject) parse() (value any) {
	decoder := json.NewDecoder(bytes.NewReader(s.Data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // Data too deep for Go is null to a filter.
	return value
}
