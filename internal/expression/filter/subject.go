package filter

import (
	"runtime"

	"github.com/redial-webhooks/redial/internal/expression"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Subject is an event as filters see it. Its data is parsed at most once, and only if
// a filter looks at the data. Call [Subject.Close] after the event's last filter.
//
// A Subject is not safe for concurrent use.
type Subject struct {
	OrganizationID string // Organizations take turns at parsing large data.
	Type           string
	Data           []byte

	variables  map[string]any
	verdicts   map[string]webhook.Verdict // By expression, so that webhooks with the same filter pay once.
	stepsDrawn int                        // From [sharedSteps]. It is negative while filters leave steps unused.

	parsed  bool
	value   any
	release func() // Gives the parsed data's memory back.
}

// Close frees the parsed data, for which other events may be waiting.
func (s *Subject) Close() {
	s.parsed, s.value, s.variables, s.verdicts = false, nil, nil, nil
	if s.release != nil {
		s.release()
	}
}

func (s *Subject) parse() any {
	if s.parsed {
		return s.value
	}
	s.value, s.release, _ = expression.ParseData(s.OrganizationID, s.Data) // Data too deep for Go is null to a filter.
	s.parsed = true
	if s.release != nil {
		// A panic that skips Close must not keep later events waiting for ever.
		runtime.AddCleanup(s, func(release func()) { release() }, s.release)
	}
	return s.value
}
