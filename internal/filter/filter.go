// Package filter decides whether an event passes a webhook's filter, which is a CEL
// expression over type and data. It does no I/O. Start at [Passes].
package filter

import "cel.dev/cel-go/common/types"

// Check refuses an expression that cannot be a filter. An empty expression passes everything.
func Check(expression string) (err error) {
	if expression != "" {
		_, err = compile(source{expression, maxSteps})
	}
	return err
}

// Passes reports whether an expression is true of an event. An expression that fails, or
// that needs more steps than it is allowed, is not true.
//
// All filters of one event must share its Subject, which bounds their total cost.
func Passes(expression string, s *Subject) bool {
	if expression == "" {
		return true
	}
	if s.verdicts == nil {
		s.verdicts = map[string]bool{}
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

func (s *Subject) evaluate(expression string) bool {
	limit := maxSteps
	if sharedSteps-s.stepsDrawn < maxSteps {
		limit = ownSteps
	}
	p, err := compile(source{expression, limit})
	if err != nil {
		return false
	}
	result, details, err := p.Eval(s.variables)
	// Work is paid for beforehand, so the steps past the limit were never taken.
	steps := uint64(limit)
	if cost := details.ActualCost(); cost != nil {
		steps = min(steps, *cost)
	}
	s.stepsDrawn += int(steps) - ownSteps
	return err == nil && result == types.True
}
