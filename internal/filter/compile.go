package filter

import (
	"fmt"
	"math"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/ext"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	env, err := cel.NewEnv(
		cel.Variable("type", cel.StringType),
		cel.Variable("data", cel.DynType),
		cel.CrossTypeNumericComparisons(true), // JSON does not tell 1 from 1.0.
		cel.OptionalTypes(),
		ext.Strings(ext.StringsVersion(4)), // Later ones set prices that would override the meter's.
		pay,
	)
	if err != nil {
		return nil, err
	}
	// At its first unknown name CEL builds a list of suggestions, which other checks read
	// without a lock. So that must happen before the environment is shared.
	env.Compile("unknown")
	return env, nil
})

// A source is what a program is made from. CEL fixes the limit on steps when it compiles.
type source struct {
	expression string
	limit      int
}

type program struct {
	cel.Program
	bytes int // About how much memory the program keeps.
}

func compile(s source) (program, error) {
	if p, ok := compiled.get(s); ok {
		return p, nil
	}
	env, err := environment()
	if err != nil {
		return program{}, fmt.Errorf("set up CEL: %w", err)
	}
	tree, issues := env.Parse(s.expression)
	if issues.Err() != nil {
		return program{}, refuseFirst(issues)
	}
	if err := vet(tree.NativeRep().Expr()); err != nil {
		return program{}, err
	}
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return program{}, refuseFirst(issues)
	}
	if result := tree.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return program{}, refuse("it gives a %s, not true or false", result)
	}
	p := program{bytes: 4*len(s.expression) + programBytes(tree.NativeRep().Expr())}
	p.Program, err = env.Program(tree,
		cel.CostTracking(newMeter(tree.NativeRep(), s.limit)), cel.CostLimit(uint64(s.limit)), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return program{}, refuse("%.200s", err)
	}
	compiled.add(s, p)
	return p, nil
}

func refuseFirst(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return refuse("%.200s at line %d, column %d", first.Message, first.Location.Line(), first.Location.Column()+1)
}

func refuse(format string, args ...any) error {
	return webhook.Invalid("filter", "%s; write a CEL expression over type and data, such as data.amount >= 100", fmt.Sprintf(format, args...))
}

// programBytes errs on the high side. Programs take from 1 KB to nearly 1 MB.
func programBytes(root ast.Expr) int {
	bytes := 1000
	for _, e := range nodes(root) {
		bytes += 250
		if call := e.AsCall(); call.FunctionName() == overloads.Matches {
			size, _ := patternSize(call) // The pattern has been vetted.
			bytes += 400 * size
		}
	}
	return bytes
}

const maxCompiledBytes = 24 << 20

// compiled spares a publish the compiling, which takes far longer than a match.
var compiled = newProgramCache()

// A programCache keeps the most recently used programs, up to [maxCompiledBytes].
type programCache struct {
	mu       sync.Mutex
	programs *simplelru.LRU[source, program]
	bytes    int
}

func newProgramCache() *programCache {
	c := new(programCache)
	// NewLRU fails only on a size below 1.
	c.programs, _ = simplelru.NewLRU(math.MaxInt, func(_ source, evicted program) { c.bytes -= evicted.bytes })
	return c
}

func (c *programCache) get(s source) (program, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.programs.Get(s)
}

func (c *programCache) add(s source, p program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.programs.Remove(s) // Two calls may have compiled the same source.
	c.programs.Add(s, p)
	for c.bytes += p.bytes; c.bytes > maxCompiledBytes; {
		c.programs.RemoveOldest()
	}
}
