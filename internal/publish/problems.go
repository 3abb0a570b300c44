package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	// maxProblemTypes is how many types' problems are kept. Misspelt types have no end.
	maxProblemTypes = 200
	maxUnsavedTypes = 5 * maxProblemTypes
	// problemsLife is how long a type is listed after its latest problem.
	problemsLife = 30 * 24 * time.Hour
)

// Problems counts the problems of each type's events. A node counts in memory and saves its counts
// now and then, so that publishers share no row. It is safe for concurrent use.
type Problems struct {
	db      *store.DB
	now     func() time.Time
	observe func(webhook.ProblemOutcome)

	saving  sync.Mutex // Keeps a list from missing the counts that are on their way.
	mu      sync.Mutex
	unsaved map[string]webhook.TypeProblems
}

// NewProblems returns a node's counter, which also tells observe of each problem.
func NewProblems(db *store.DB, now func() time.Time, observe func(webhook.ProblemOutcome)) *Problems {
	return &Problems{db: db, now: now, observe: observe, unsaved: make(map[string]webhook.TypeProblems)}
}

// note counts the problems of a publication's new events, or the one that it was refused for.
func (p *Problems) note(publication *queue.Publication, answer queue.Answer) {
	count := func(event *queue.RoutedEvent, outcome webhook.ProblemOutcome) {
		p.observe(outcome)
		p.add(webhook.TypeProblems{Type: event.Type, Count: 1, LastAt: p.now(), Problem: event.Problem, OrganizationID: event.OrganizationID})
	}
	if answer.Refusal != nil && answer.Refusal.Reason == webhook.ReasonEventInvalid {
		count(&publication.Events[answer.Culprit], webhook.ProblemRefused)
	}
	for i, receipt := range answer.Receipts {
		switch event := &publication.Events[i]; {
		case receipt.Duplicate || receipt.Problem == "":
		case event.Invalid:
			count(event, webhook.ProblemSkipped)
		default:
			count(event, webhook.ProblemSent)
		}
	}
}

func (p *Problems) add(more webhook.TypeProblems) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, found := p.unsaved[more.Type]
	if !found && len(p.unsaved) >= maxUnsavedTypes {
		return
	}
	if known.LastAt.After(more.LastAt) {
		known, more = more, known
	}
	more.Count += known.Count
	p.unsaved[more.Type] = more
}

// Save adds the node's counts to those in the database. If that fails, it keeps them for the next call.
func (p *Problems) Save(ctx context.Context) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	taken := slices.Collect(maps.Values(p.unsaved))
	clear(p.unsaved)
	p.mu.Unlock()
	if len(taken) == 0 {
		return nil
	}
	err := p.db.Transact(ctx, func(q *store.Queries) error {
		err := q.AddEventProblems(ctx, store.AddEventProblemsParams{
			Type:           list.Map(taken, func(t webhook.TypeProblems) string { return t.Type }),
			Count:          list.Map(taken, func(t webhook.TypeProblems) int64 { return t.Count }),
			LastAt:         list.Map(taken, func(t webhook.TypeProblems) time.Time { return t.LastAt }),
			Problem:        list.Map(taken, func(t webhook.TypeProblems) string { return t.Problem }),
			OrganizationID: list.Map(taken, func(t webhook.TypeProblems) string { return t.OrganizationID }),
			Since:          p.now().Add(-problemsLife),
		})
		if err != nil {
			return err
		}
		return q.TrimEventProblems(ctx, p.now().Add(-problemsLife), maxProblemTypes)
	})
	if err != nil {
		for _, t := range taken {
			p.add(t)
		}
		return fmt.Errorf("save the counts of events' problems: %w", err)
	}
	return nil
}

// List returns the types that have had problems, the latest first.
func (p *Problems) List(ctx context.Context) ([]webhook.TypeProblems, error) {
	if err := p.Save(ctx); err != nil {
		return nil, err
	}
	rows, err := p.db.ListEventProblems(ctx, p.now().Add(-problemsLife), maxProblemTypes)
	return list.Map(rows, func(row store.EventProblem) webhook.TypeProblems { return webhook.TypeProblems(row) }), err
}
