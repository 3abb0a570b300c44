// Package intake bounds the memory that a node spends on its callers' requests and
// answers, and shares that memory between organizations. Start at [Intake.Admit].
//
// A call draws on three budgets, always in the same order, so calls never wait for each
// other in a circle. A small call needs only the first, and so never waits for a large call.
package intake

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redial-webhooks/redial/internal/memory/budget"
)

const (
	// A request or an answer is small if it has at most smallBytes.
	smallBytes = 16 << 10
	// A medium request has room for one event of the largest size.
	mediumBytes = 2 << 20

	// callBytes is what any call costs: its goroutine, its headers and a small answer.
	callBytes = 16 << 10
	// copies is how many times a message is in memory while it is decoded or encoded.
	copies = 4

	// patience leaves a client most of the minute that it has to send its request.
	patience = 15 * time.Second
)

// ErrBusy refuses a call for which no memory came free in time.
var ErrBusy = errors.New("the server has no memory to spare for this call, and did nothing; try again shortly, or make fewer large calls at once")

// An Intake holds a node's budgets for calls. It is safe for concurrent use.
type Intake struct {
	// calls covers the fixed cost of every call, and the whole of a small call.
	calls *budget.Budget
	// transfers covers large bodies and answers while the client sets the pace.
	transfers *budget.Budget
	// work covers large requests while the node sets the pace: decoding them, and storing
	// events. It counts a request's bytes once, though each byte has about five copies.
	work *budget.Budget
	// waits takes over from calls for a call that waits for events. Nothing waits for it.
	waits *budget.Budget
}

// New returns an Intake whose budgets are sized for a node of 512 MiB.
func New() *Intake {
	return &Intake{calls: budget.New(48 << 20), transfers: budget.New(68 << 20), work: budget.New(36 << 20), waits: budget.New(48 << 20)}
}

// Budgets returns the budgets by name, for metrics.
func (in *Intake) Budgets() map[string]*budget.Budget {
	return map[string]*budget.Budget{"calls": in.calls, "transfers": in.transfers, "work": in.work, "waits": in.waits}
}

// A Call is the memory that one request has reserved. It is not safe for concurrent use.
type Call struct {
	intake       *Intake
	organization string
	bodyBytes    int
	answerBytes  int   // The size that the answer's reservation is for.
	outer        *Call // The call that covers this one, if any. See [Call.Cover].

	call, transfer, work, answer reservation
}

// A reservation gives bytes back to a budget. A nil reservation has none.
type reservation func()

func (r *reservation) release() {
	if *r != nil {
		(*r)()
		*r = nil
	}
}

// Done gives back all that the call has reserved.
func (c *Call) Done() {
	c.answer.release()
	c.work.release()
	c.transfer.release()
	c.call.release()
}

// Store runs a function that stores the request's events. The client no longer sets the
// pace, so the next request can be read meanwhile.
func (c *Call) Store(store func()) {
	c.transfer.release()
	defer c.work.release()
	store()
}

// Decoded says that the request has been decoded to size bytes, which the call keeps while
// it does something that may be slow, such as waiting for a receiver.
func (c *Call) Decoded(size int) error {
	defer c.work.release()
	if size <= max(smallBytes, c.bodyBytes) {
		return nil
	}
	// The request was compressed. To wait here would take the budgets out of order.
	c.transfer.release()
	var ok bool
	c.transfer, ok = c.intake.transfers.TryAcquire(c.owner(size), int64(size))
	if !ok {
		return ErrBusy
	}
	return nil
}

// Answer makes an answer, and reserves memory for it until [Call.Done]. Produce returns the
// answer's size. If there is no room, Answer calls discard, waits for room and calls
// produce again, so produce must have no side effects.
func (c *Call) Answer(ctx context.Context, produce func() (size int, err error), discard func()) error {
	size, err := produce()
	if err != nil || c.TryAnswer(size) {
		return err
	}
	discard()
	if err := c.AwaitAnswer(ctx, size, patience); err != nil {
		return err
	}
	_, err = produce()
	return err
}

// AwaitAnswer waits, for at most limit, until there is room for an answer of size bytes. It
// keeps that until [Call.Done].
func (c *Call) AwaitAnswer(ctx context.Context, size int, limit time.Duration) (err error) {
	c = cmp.Or(c.outer, c)
	if c.TryAnswer(size) {
		return nil
	}
	if c.answer, err = waitUpTo(ctx, min(limit, patience), c.intake.transfers, c.owner(size), copies*size); err != nil {
		return err
	}
	c.answerBytes = size
	return nil
}

// Park says that the call is about to wait for events. It then counts against a budget of
// its own, so that any number of such calls leave room for the others.
func (c *Call) Park() error {
	parked, ok := c.intake.waits.TryAcquire(c.organization, callBytes)
	if !ok {
		return ErrBusy
	}
	c.call.release()
	c.call = parked
	return nil
}

// TryAnswer reserves memory for an answer of size bytes until [Call.Done], if there is room now.
// A call has one such reservation, which grows to the largest size that it asks for.
func (c *Call) TryAnswer(size int) (ok bool) {
	c = cmp.Or(c.outer, c)
	if size <= max(smallBytes, c.answerBytes) {
		return true
	}
	c.answer.release()
	c.answerBytes = 0
	c.answer, ok = c.intake.transfers.TryAcquire(c.owner(size), int64(copies*size))
	if ok {
		c.answerBytes = size
	}
	return ok
}

// owner names whose share a large message counts against. The admin key and global publish
// keys act for every organization, so their single events do not queue behind their batches.
func (c *Call) owner(size int) string {
	if c.organization == "" && size <= mediumBytes {
		return "\x00medium" // No organization's id holds a NUL.
	}
	return c.organization
}

func wait(ctx context.Context, b *budget.Budget, owner string, n int) (reservation, error) {
	return waitUpTo(ctx, patience, b, owner, n)
}

func waitUpTo(ctx context.Context, limit time.Duration, b *budget.Budget, owner string, n int) (reservation, error) {
	if release, ok := b.TryAcquire(owner, int64(n)); ok {
		return release, nil // This spares most calls the timer.
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	release, err := b.Acquire(waiting, owner, int64(n))
	if err != nil && ctx.Err() == nil {
		return nil, ErrBusy
	}
	return release, err
}
