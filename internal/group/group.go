// Package group lets concurrent callers share one trip to the database.
//
// A [Runner] takes whatever is waiting when its previous run ends. There is no
// timer, so a lone call waits for nothing, and groups grow only as the load does.
package group

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// runTimeout frees the line when the database neither answers nor hangs up.
const runTimeout = 30 * time.Second

// A Runner passes the items of concurrent calls to Run, a group at a time. Set
// its fields before the first call.
type Runner[T any] struct {
	// Run handles a group, all or nothing, and leaves any answers in the items.
	// It may be given an item again after it has failed.
	Run func(ctx context.Context, items []T) error
	// Blameless reports whether an error is no item's fault. After any other
	// error the group is split and run again, until the culprit stands alone.
	Blameless func(error) bool
	// Limit is the greatest weight of a group. Items that weigh more by themselves
	// have a line of their own, so that they hold up only each other.
	Limit int
	// Weigh returns the weight of an item. If it is nil, each weighs 1.
	Weigh func(T) int

	light, heavy line[T]
}

// A line is the calls that are waiting, served by at most one goroutine.
type line[T any] struct {
	mu      sync.Mutex
	waiting []*call[T]
	served  bool
}

type call[T any] struct {
	item      T
	weight    int
	abandoned <-chan struct{}
	done      chan error
}

// Do runs the item as part of a group, and returns its outcome. If ctx ends
// first the item may still be run, so the caller must not look at it again.
func (r *Runner[T]) Do(ctx context.Context, item T) error {
	c := &call[T]{item: item, weight: 1, abandoned: ctx.Done(), done: make(chan error, 1)}
	if r.Weigh != nil {
		c.weight = r.Weigh(item)
	}
	l := &r.light
	if c.weight > r.Limit {
		l = &r.heavy
	}
	if l.join(c) {
		go r.serve(l)
	}

	select {
	case err := <-c.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// join adds a call to the line, and reports whether the caller must start serving it.
func (l *line[T]) join(c *call[T]) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, c)
	idle := !l.served
	l.served = true
	return idle
}

// take returns the next group. If there is none, the line is no longer served.
func (l *line[T]) take(limit int) []*call[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	var calls []*call[T]
	for weight := 0; len(l.waiting) > 0; {
		c := l.waiting[0]
		if len(calls) > 0 && weight+c.weight > limit {
			break
		}
		l.waiting[0], l.waiting = nil, l.waiting[1:]
		select {
		case <-c.abandoned:
		default:
			calls = append(calls, c)
			weight += c.weight
		}
	}
	l.served = len(calls) > 0
	return calls
}

func (r *Runner[T]) serve(l *line[T]) {
	for calls := l.take(r.Limit); len(calls) > 0; calls = l.take(r.Limit) {
		r.answer(calls)
	}
}

func (r *Runner[T]) answer(calls []*call[T]) {
	items := make([]T, len(calls))
	for i, c := range calls {
		items[i] = c.item
	}
	err := r.run(items)
	if err != nil && len(calls) > 1 && !r.Blameless(err) {
		r.answer(calls[:len(calls)/2])
		r.answer(calls[len(calls)/2:])
		return
	}
	for _, c := range calls {
		c.done <- err
	}
}

func (r *Runner[T]) run(items []T) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), runTimeout)
	defer cancel()
	defer Recover(&err)
	return r.Run(ctx, items)
}

// Recover turns a panic into an error, when deferred. It is for goroutines that neither
// net/http nor River watches over, where one item's panic would end the process.
func Recover(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
