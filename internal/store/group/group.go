// Package group lets concurrent callers share one trip to the database.
//
// A [Runner] takes whatever is waiting when its previous run ends. There is no
// timer, so a lone call waits for nothing, and groups grow only as the load does.
// If more is waiting than fits in a group, the items' owners take turns.
package group

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/redial-webhooks/redial/internal/turns"
)

// A Runner passes the items of concurrent calls to Run, a group at a time. Set
// its fields before the first call.
type Runner[Item, Answer any] struct {
	// Run handles a group, all or nothing, and returns an answer for each item.
	// It may be given an item again after it has failed.
	Run func(ctx context.Context, items []Item) ([]Answer, error)
	// Blameless reports whether an error is no item's fault. After any other
	// error the group is split and run again, until the culprit stands alone.
	Blameless func(error) bool
	// Limit is the greatest weight of a group. An item that weighs more runs alone.
	Limit int
	// Weigh returns the weight of an item. If it is nil, each weighs 1.
	Weigh func(Item) int
	// Owner says whose an item is. If it is nil, all have the same owner.
	Owner func(Item) string

	mu      sync.Mutex
	waiting turns.Line[*call[Item, Answer]]
	served  bool // A goroutine is running the groups.
}

type call[Item, Answer any] struct {
	item      Item
	abandoned <-chan struct{}

	done   chan struct{} // Closed once answer and err are set.
	answer Answer
	err    error
}

// Do runs the item as part of a group, and returns its answer. If ctx ends first,
// the item may still be run.
func (r *Runner[Item, Answer]) Do(ctx context.Context, item Item) (Answer, error) {
	c := &call[Item, Answer]{item: item, abandoned: ctx.Done(), done: make(chan struct{})}
	if r.join(c) {
		go r.serve()
	}

	select {
	case <-c.done:
		return c.answer, c.err
	case <-ctx.Done():
		var none Answer
		return none, ctx.Err()
	}
}

// join adds a call to those that wait, and reports whether the caller must start serving them.
func (r *Runner[Item, Answer]) join(c *call[Item, Answer]) bool {
	owner, weight := "", 1
	if r.Owner != nil {
		owner = r.Owner(c.item)
	}
	if r.Weigh != nil {
		weight = r.Weigh(c.item)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting.Join(owner, int64(weight), c)
	idle := !r.served
	r.served = true
	return idle
}

func (r *Runner[Item, Answer]) serve() {
	for {
		// Goroutines are often woken together. Those that are about to call join a lone call. A
		// group that is already there goes at once, and so runs beside what the last one has woken.
		if r.hasNoGroup() {
			runtime.Gosched()
		}
		calls := r.take()
		if len(calls) == 0 {
			return
		}
		r.answer(calls)
	}
}

func (r *Runner[Item, Answer]) hasNoGroup() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waiting.Len() <= 1
}

// take returns the next group. If there is none, the goroutine that serves must end.
func (r *Runner[Item, Answer]) take() []*call[Item, Answer] {
	r.mu.Lock()
	defer r.mu.Unlock()
	var calls []*call[Item, Answer]
	for room := int64(r.Limit); r.waiting.Len() > 0; {
		next := r.waiting.Next()
		if len(calls) > 0 && next.Weight > room {
			break
		}
		select {
		case <-next.Item.abandoned:
			r.waiting.Leave(next)
		default:
			r.waiting.Serve(next)
			calls, room = append(calls, next.Item), room-next.Weight
		}
	}
	r.served = len(calls) > 0
	if !r.served {
		// The last group kept nobody waiting. Its owners would otherwise pay for it at their
		// next call, however much later, by waiting until others had been served as much.
		r.waiting = turns.Line[*call[Item, Answer]]{}
	}
	return calls
}

func (r *Runner[Item, Answer]) answer(calls []*call[Item, Answer]) {
	items := make([]Item, len(calls))
	for i, c := range calls {
		items[i] = c.item
	}
	answers, err := r.run(items)
	if err != nil && len(calls) > 1 && !r.Blameless(err) {
		r.answer(calls[:len(calls)/2])
		r.answer(calls[len(calls)/2:])
		return
	}
	for i, c := range calls {
		c.err = err
		if err == nil {
			c.answer = answers[i]
		}
		close(c.done)
	}
}

// run gives the group a context of its own, since no one caller's may end it for the others.
func (r *Runner[Item, Answer]) run(items []Item) (answers []Answer, err error) {
	defer Recover(&err)
	return r.Run(context.Background(), items)
}

// Recover turns a panic into an error, when deferred. It is for goroutines that neither
// net/http nor River watches over, where one item's panic would end the process.
func Recover(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
