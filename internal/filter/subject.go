package filter

import (
	"bytes"
	"context"
	"encoding/json"
	"runtime"

	"github.com/redial-webhooks/redial/internal/budget"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Data that takes no more than this once parsed is not worth counting.
const uncountedBytes = 64 << 10

// parsedData bounds the memory of parsed data in the process. A megabyte of JSON can
// take fifty.
var parsedData = budget.New(48 << 20)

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
	release func() // Gives the parsed data's memory back to [parsedData].
}

// Close frees the parsed data, for which other events may be waiting.
func (s *Subject) Close() {
	s.parsed, s.value, s.variables, s.verdicts = false, nil, nil, nil
	if s.release != nil {
		s.release()
	}
}

// parse keeps whole numbers as integers, so that large ids compare exactly.
func (s *Subject) parse() any {
	if s.parsed {
		return s.value
	}
	if size := parsedSize(s.Data); size > uncountedBytes {
		// Only a context's end makes Acquire fail. Those who hold this budget do nothing
		// but run filters, so the wait is short.
		s.release, _ = parsedData.Acquire(context.Background(), s.OrganizationID, int64(size))
		// A panic that skips Close must not keep later events waiting for ever.
		runtime.AddCleanup(s, func(release func()) { release() }, s.release)
	}
	decoder := json.NewDecoder(bytes.NewReader(s.Data))
	decoder.UseNumber()
	_ = decoder.Decode(&s.value) // Data too deep for Go is null to a filter.
	s.parsed = true
	return s.value
}

// parsedSize estimates the memory that decoding takes: copies of the text, a map for each
// object, a slice for each array and a boxed value for each item.
func parsedSize(data []byte) int {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	return 3*len(data) + 340*count("{") + 40*count("[") + 60*count(",")
}
