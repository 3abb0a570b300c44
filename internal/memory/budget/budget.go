// Package budget shares a fixed number of bytes between owners, such as organizations.
// It only counts: a caller acquires bytes before it allocates them. Start at [New].
package budget

import (
	"container/heap"
	"container/list"
	"context"
	"sync"
)

// A Budget hands out bytes by three rules, so that owners who hold much for a long time
// do not hold up the others.
//
//   - An owner may hold no more than stays free.
//   - The last quarter is kept for light owners: those who would hold at most 1/256 of the total.
//   - Light owners are served first, and then the owner who holds least. Each owner's own
//     calls are served in the order in which they came.
type Budget struct {
	total int64

	mu       sync.Mutex
	free     int64
	accounts map[string]*account // Only those who hold or wait.
	line     line
	waiting  int
	arrivals uint64
}

// New returns a Budget of totalBytes.
func New(totalBytes int64) *Budget {
	return &Budget{total: totalBytes, free: totalBytes, accounts: map[string]*account{}}
}

// Largest is the most that one owner can hold. A call for more is counted as this much,
// so that it is served at last, when nothing else is held.
func (b *Budget) Largest() int64 { return b.total / 2 }

// Acquire waits until owner may hold n more bytes, or returns the context's error.
// Release gives the bytes back; calling it again does nothing.
//
// A caller must not wait here while it holds bytes that it will only release afterwards.
func (b *Budget) Acquire(ctx context.Context, owner string, n int64) (release func(), err error) {
	b.mu.Lock()
	c := b.newClaim(owner, n)
	if b.grantAtOnce(c) {
		b.mu.Unlock()
		return c.release, nil
	}
	c.granted = make(chan struct{})
	place := c.account.claims.PushBack(c)
	b.waiting++
	b.review(c.account)
	b.mu.Unlock()

	select {
	case <-c.granted:
		return c.release, nil
	case <-ctx.Done():
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if c.held { // The bytes came at the same moment.
		return c.release, nil
	}
	c.account.claims.Remove(place)
	b.waiting--
	b.review(c.account)
	b.serve()
	return nil, ctx.Err()
}

// TryAcquire is [Budget.Acquire] for a caller who will not wait.
func (b *Budget) TryAcquire(owner string, n int64) (release func(), ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.newClaim(owner, n)
	if !b.grantAtOnce(c) {
		b.review(c.account)
		return nil, false
	}
	return c.release, true
}

// Usage is the state of a [Budget] at one moment.
type Usage struct {
	TotalBytes int64
	HeldBytes  int64
	Waiting    int // Calls of Acquire.
}

// Usage returns the figures for metrics.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{TotalBytes: b.total, HeldBytes: b.total - b.free, Waiting: b.waiting}
}

// An account is what one owner holds and waits for.
type account struct {
	owner  string
	held   int64
	claims list.List // The waiting *claim values, oldest first.
	rank   rank      // The rank of the oldest waiting claim.
	index  int       // The account's place in the line, or notInLine.
}

// A claim is one call for bytes.
type claim struct {
	budget  *Budget
	account *account
	bytes   int64
	arrival uint64
	held    bool
	granted chan struct{} // Nil unless the caller has to wait.
}

func (b *Budget) newClaim(owner string, n int64) *claim {
	a := b.accounts[owner]
	if a == nil {
		a = &account{owner: owner, index: notInLine}
		b.accounts[owner] = a
	}
	b.arrivals++
	// Counting at least one byte keeps the account open while the claim is held.
	return &claim{budget: b, account: a, bytes: max(min(n, b.Largest()), 1), arrival: b.arrivals}
}

func (c *claim) release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !c.held {
		return
	}
	c.held = false
	c.account.held -= c.bytes
	b.free += c.bytes
	b.review(c.account)
	b.serve()
}

func (c *claim) light() bool { return c.account.held+c.bytes <= c.budget.total/256 }

func (c *claim) rank() rank {
	return rank{light: c.light(), held: c.account.held, arrival: c.arrival}
}

// grant gives a claim its bytes if the first two rules of [Budget] allow it.
func (b *Budget) grant(c *claim) bool {
	left := b.free - c.bytes
	if c.account.held+c.bytes > left || left < b.total/4 && !c.light() {
		return false
	}
	c.held = true
	c.account.held += c.bytes
	b.free = left
	return true
}

// grantAtOnce grants a new claim unless a waiting claim comes before it.
func (b *Budget) grantAtOnce(c *claim) bool {
	if c.account.index != notInLine || len(b.line) > 0 && b.line[0].rank.before(c.rank()) {
		return false
	}
	return b.grant(c)
}

// serve grants waiting claims in turn. It stops at the first that does not fit, or a
// stream of smaller claims could keep a large claim waiting for ever.
func (b *Budget) serve() {
	for len(b.line) > 0 {
		a := b.line[0]
		c := a.oldestClaim()
		if !b.grant(c) {
			return
		}
		a.claims.Remove(a.claims.Front())
		b.waiting--
		b.review(a)
		close(c.granted)
	}
}

// review puts an account that has changed in its right place: in the line if it waits,
// and forgotten if it neither waits nor holds.
func (b *Budget) review(a *account) {
	if a.index != notInLine {
		heap.Remove(&b.line, a.index)
	}
	switch {
	case a.claims.Len() > 0:
		a.rank = a.oldestClaim().rank()
		heap.Push(&b.line, a)
	case a.held == 0:
		delete(b.accounts, a.owner)
	}
}

func (a *account) oldestClaim() *claim { return a.claims.Front().Value.(*claim) }
