package webhook

import "time"

// TypeEventInvalid is the type of the event that tells the operator of an event from SQL that
// was stored and not sent.
const TypeEventInvalid = ReservedTypePrefix + "event.invalid"

// A ProblemOutcome says what became of an event that had a problem.
type ProblemOutcome string

// The outcomes.
const (
	ProblemSent    ProblemOutcome = "sent"
	ProblemRefused ProblemOutcome = "refused"
	ProblemSkipped ProblemOutcome = "skipped" // It came from SQL, so it could not be refused.
)

// TypeProblems sums up the problems that the events of one type have had.
type TypeProblems struct {
	Type    string
	Count   int64
	LastAt  time.Time
	Problem string // The latest. It is empty after an erasure in its organization.

	OrganizationID string // Whose event had the latest.
}
