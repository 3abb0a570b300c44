// Package filter decides whether an event passes a webhook's filter, which is a CEL
// expression over type and data. It does no I/O. Start at [Judge].
package filter

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Check refuses an expression that cannot be a filter. An empty expression passes everything.
func Check(expression string) (err error) {
	if expression != "" {
		_, err = compile(source{expression, maxSteps})
	}
	return err
}

// Passes reports whether [Judge] lets an event through.
func Passes(expression string, s *Subject) bool { return Judge(expression, s).Passed }

// Judge says whether an expression is true of an event. An expression that fails, or that
// needs more steps than it is allowed, is not true, and the verdict says why.
//
// All filters of one event must share its Subject, which bounds their total cost.
func Judge(expression string, s *Subject) webhook.Verdict {
	if expression == "" {
		return webhook.Verdict{Passed: true}
	}
	if s.verdicts == nil {
		s.verdicts = map[string]webhook.Verdict{}
		// CEL calls a function to get the value of its variable.
		s.variables = map[string]any{"type": s.Type, "data": s.parse}
	}
	verdict, known := s.verdicts[expression]
	if !known {
		verdict = s.evaluate(expression)
		s.verdicts[expression] = verdict
	}
	return verdict
}

func (s *Subject) evaluate(expression string) webhook.Verdict {
	limit := maxSteps
	if sharedSteps-s.stepsDrawn < maxSteps {
		limit = ownSteps
	}
	p, err := compile(source{expression, limit})
	if err != nil {
		return failure(err, limit)
	}
	result, details, err := p.Eval(s.variables)
	// Work is paid for beforehand, so the steps past the limit were never taken.
	steps := uint64(limit)
	if cost := details.ActualCost(); cost != nil {
		steps = min(steps, *cost)
	}
	s.stepsDrawn += int(steps) - ownSteps
	if err != nil {
		return failure(err, limit)
	}
	passed, isBool := result.(types.Bool)
	if !isBool {
		return webhook.Verdict{Error: fmt.Sprintf("the filter gave a %s, not true or false", result.Type().TypeName())}
	}
	return webhook.Verdict{Passed: bool(passed)}
}

// failure words the error of a filter that was allowed limit steps.
func failure(err error, limit int) webhook.Verdict {
	_, overLimit := errors.AsType[interpreter.EvalCancelledError](err)
	switch {
	case overLimit && limit < maxSteps:
		return webhook.Verdict{Error: "the filter needed more steps than other webhooks' filters had left for this event"}
	case overLimit:
		return webhook.Verdict{Error: "the filter needed more steps than are allowed"}
	}
	return webhook.Verdict{Error: strings.ToValidUTF8(fmt.Sprintf("%.200s", err), "\uFFFD")}
}
