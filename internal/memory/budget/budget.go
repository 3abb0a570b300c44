// Package budget shares a fixed number of bytes between owners, such as organizations.
// It only counts: a caller acquires bytes before it allocates them. Start at [New].
package budget

import (
	"container/heap"
	"container/list"
	"context"
	"sync"
	"time"
)

// A Budget hands out bytes by three rules, so that owners who use much for a long time
// do not delay the others.
//
//   - An owner may use no more than stays free.
//   - The last quarter is kept for light owners: those who would use at most 1/256 of the total.
//   - Light owners are served first, and then the owner who uses least. Each owner's own
//     calls are served in the order in which they came.
//
// A budget may also have a reserve; see [NewWithReserve].
type Budget struct {
	total, reserve int64 // The total does not include the reserve.

	mu       sync.Mutex
	free     int64               // Negative while some of the reserve is in use.
	accounts map[string]*account // Only those who have bytes or wait.
	waiters  waiters
	waiting  int
	arrivals uint64
}

// New returns a Budget of totalBytes.
func New(totalBytes int64) *Budget { return NewWithReserve(totalBytes, 0) }

// NewWithReserve returns a Budget with further bytes that are only for prompt owners, who are
// served before all others. Hundreds of light owners who give nothing back can use up
// totalBytes, but each of them gets only one grant from the reserve.
//
// An owner who uses nothing is prompt. So is one who uses no more than when it last
// released a grant, if it had that grant only briefly. A prompt owner may use an eighth of
// the reserve, but the last eighth is kept for those who would use at most 1/64.
func NewWithReserve(totalBytes, reserveBytes int64) *Budget {
	return &Budget{total: totalBytes, reserve: reserveBytes, free: totalBytes, accounts: map[string]*account{}}
}

// largest is the most that one owner can use. A call for more is counted as this much,
// so that it is served at last, when nothing else is in use.
func (b *Budget) largest() int64 { return b.total / 2 }

// Acquire waits until owner may use n more bytes, or returns the context's error.
// Release gives the bytes back; calling it again does nothing.
//
// A caller must not wait here while it has bytes that it will only release afterwards.
func (b *Budget) Acquire(ctx context.Context, owner string, n int64) (release func(), err error) {
	r, err := b.Take(ctx, owner, n)
	if err != nil {
		return nil, err
	}
	return r.Release, nil
}

// TryAcquire is [Budget.Acquire] for a caller who will not wait.
func (b *Budget) TryAcquire(owner string, n int64) (release func(), ok bool) {
	if r := b.TryTake(owner, n); r != nil {
		return r.Release, true
	}
	return nil, false
}

// Take is [Budget.Acquire] for a caller who may give the bytes back in parts.
func (b *Budget) Take(ctx context.Context, owner string, n int64) (*Grant, error) {
	b.mu.Lock()
	r := b.newRequest(owner, n)
	if b.grantAtOnce(r) {
		b.mu.Unlock()
		return r, nil
	}
	r.granted = make(chan struct{})
	place := r.account.requests.PushBack(r)
	b.waiting++
	b.review(r.account)
	b.mu.Unlock()

	select {
	case <-r.granted:
		return r, nil
	case <-ctx.Done():
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if r.inUse { // The bytes came at the same moment.
		return r, nil
	}
	r.account.requests.Remove(place)
	b.waiting--
	b.review(r.account)
	b.serve()
	return nil, ctx.Err()
}

// TryTake is [Budget.Take] for a caller who will not wait. It returns nil if it would have to.
func (b *Budget) TryTake(owner string, n int64) *Grant {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.newRequest(owner, n)
	if !b.grantAtOnce(r) {
		b.review(r.account)
		return nil
	}
	return r
}

// Usage is the state of a [Budget] at one moment.
type Usage struct {
	UsedBytes int64
	Waiting   int // Calls of Acquire.
}

// Usage returns the figures for metrics.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{UsedBytes: b.total - b.free, Waiting: b.waiting}
}

// An account is what one owner uses and waits for.
type account struct {
	owner    string
	used     int64
	earned   int64     // The owner is prompt while it uses no more than this.
	requests list.List // The waiting *Grant values, oldest first.
	rank     rank      // The rank of the oldest waiting request.
	index    int       // The account's place in the heap, or notWaiting.
}

func (b *Budget) newRequest(owner string, n int64) *Grant {
	a := b.accounts[owner]
	if a == nil {
		a = &account{owner: owner, index: notWaiting}
		b.accounts[owner] = a
	}
	b.arrivals++
	// Counting at least one byte keeps the account open while the request is granted.
	return &Grant{budget: b, account: a, bytes: max(min(n, b.largest()), 1), arrival: b.arrivals}
}

// grant gives a request its bytes if that leaves as many free as its class must.
func (b *Budget) grant(r *Grant) bool {
	left := b.free - r.bytes
	if left < r.mustLeave() {
		return false
	}
	r.inUse, r.since = true, time.Now()
	r.account.used += r.bytes
	b.free = left
	return true
}

// grantAtOnce grants a new request unless a waiting request comes before it.
func (b *Budget) grantAtOnce(r *Grant) bool {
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

func (a *account) oldestRequest() *Grant { return a.requests.Front().Value.(*Grant) }
