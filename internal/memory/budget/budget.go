// Package budget shares a fixed number of bytes between owners, such as organizations.
// It only counts: a caller acquires bytes before it allocates them. Start at [New].
package budget

import (
	"container/heap"
	"container/list"
	"context"
	"sync"
)

// A Budget hands out bytes by three rules, so that owners who use much for a long time
// do not delay the others.
//
//   - An owner may use no more than stays free.
//   - The last quarter is kept for light owners: those who would use at most 1/256 of the total.
//   - Light owners are served first, and then the owner who uses least. Each owner's own
//     calls are served in the order in which they came.
type Budget struct {
	total int64

	mu       sync.Mutex
	free     int64
	accounts map[string]*account // Only those who have bytes or wait.
	waiters  waiters
	waiting  int
	arrivals uint64
}

// New returns a Budget of totalBytes.
func New(totalBytes int64) *Budget {
	return &Budget{total: totalBytes, free: totalBytes, accounts: map[string]*account{}}
}

// Largest is the most that one owner can use. A call for more is counted as this much,
// so that it is served at last, when nothing else is in use.
func (b *Budget) Largest() int64 { return b.total / 2 }

// Acquire waits until owner may use n more bytes, or returns the context's error.
// Release gives the bytes back; calling it again does nothing.
//
// A caller must not wait here while it has bytes that it will only release afterwards.
func (b *Budget) Acquire(ctx context.Context, owner string, n int64) (release func(), err error) {
	b.mu.Lock()
	r := b.newRequest(owner, n)
	if b.grantAtOnce(r) {
		b.mu.Unlock()
		return r.release, nil
	}
	r.granted = make(chan struct{})
	place := r.account.requests.PushBack(r)
	b.waiting++
	b.review(r.account)
	b.mu.Unlock()

	select {
	case <-r.granted:
		return r.release, nil
	case <-ctx.Done():
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if r.inUse { // The bytes came at the same moment.
		return r.release, nil
	}
	r.account.requests.Remove(place)
	b.waiting--
	b.review(r.account)
	b.serve()
	return nil, ctx.Err()
}

// TryAcquire is [Budget.Acquire] for a caller who will not wait.
func (b *Budget) TryAcquire(owner string, n int64) (release func(), ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.newRequest(owner, n)
	if !b.grantAtOnce(r) {
		b.review(r.account)
		return nil, false
	}
	return r.release, true
}

// Usage is the state of a [Budget] at one moment.
type Usage struct {
	TotalBytes int64
	UsedBytes  int64
	Waiting    int // Calls of Acquire.
}

// Usage returns the figures for metrics.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{TotalBytes: b.total, UsedBytes: b.total - b.free, Waiting: b.waiting}
}

// An account is what one owner uses and waits for.
type account struct {
	owner    string
	used     int64
	requests list.List // The waiting *request values, oldest first.
	rank     rank      // The rank of the oldest waiting request.
	index    int       // The account's place in the heap, or notWaiting.
}

// A request is one call for bytes.
type request struct {
	budget  *Budget
	account *account
	bytes   int64
	arrival uint64
	inUse   bool
	granted chan struct{} // Nil unless the caller has to wait.
}

func (b *Budget) newRequest(owner string, n int64) *request {
	a := b.accounts[owner]
	if a == nil {
		a = &account{owner: owner, index: notWaiting}
		b.accounts[owner] = a
	}
	b.arrivals++
	// Counting at least one byte keeps the account open while the request is granted.
	return &request{budget: b, account: a, bytes: max(min(n, b.Largest()), 1), arrival: b.arrivals}
}

func (r *request) release() {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !r.inUse {
		return
	}
	r.inUse = false
	r.account.used -= r.bytes
	b.free += r.bytes
	b.review(r.account)
	b.serve()
}

func (r *request) light() bool { return r.account.used+r.bytes <= r.budget.total/256 }

func (r *request) rank() rank {
	return rank{light: r.light(), used: r.account.used, arrival: r.arrival}
}

// grant gives a request its bytes if the first two rules of [Budget] allow it.
func (b *Budget) grant(r *request) bool {
	left := b.free - r.bytes
	if r.account.used+r.bytes > left || left < b.total/4 && !r.light() {
		return false
	}
	r.inUse = true
	r.account.used += r.bytes
	b.free = left
	return true
}

// grantAtOnce grants a new request unless a waiting request comes before it.
func (b *Budget) grantAtOnce(r *request) bool {
	if r.account.index != notWaiting || len(b.waiters) > 0 && b.waiters[0].rank.before(r.rank()) {
		return false
	}
	return b.grant(r)
}

// serve grants waiting requests in turn. It stops at the first that does not fit, or a
// stream of smaller requests could keep a large request waiting for ever.
func (b *Budget) serve() {
	for len(b.waiters) > 0 {
		a := b.waiters[0]
		r := a.oldestRequest()
		if !b.grant(r) {
			return
		}
		a.requests.Remove(a.requests.Front())
		b.waiting--
		b.review(a)
		close(r.granted)
	}
}

// review puts an account that has changed in its right place: in the heap if it waits,
// and forgotten if it neither waits nor has bytes.
func (b *Budget) review(a *account) {
	if a.index != notWaiting {
		heap.Remove(&b.waiters, a.index)
	}
	switch {
	case a.requests.Len() > 0:
		a.rank = a.oldestRequest().rank()
		heap.Push(&b.waiters, a)
	case a.used == 0:
		delete(b.accounts, a.owner)
	}
}

func (a *account) oldestRequest() *request { return a.requests.Front().Value.(*request) }
