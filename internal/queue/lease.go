package queue

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

// LeasesPerJob is how many leases a job has. A job costs as much as
// the rest of a delivery, so each job makes many attempts.
const LeasesPerJob = 32

// A Lease ties one delivery at a time to a River job. The job's arguments list the ids of
// its leases, and a delivery's row holds the id of the lease that it is under. So a job
// that runs again after a crash finds its deliveries.
//
// When its delivery is done, a running job offers the lease again with [Queue.Await]. A
// commit on the same node can then admit a delivery under it, with no new job to insert
// and to fetch.
type Lease struct {
	ID   int64
	next chan *Claim // A commit that takes the lease answers here exactly once.
}

// NewLease returns the lease with an id that the caller's job lists.
func NewLease(id int64) *Lease { return &Lease{ID: id, next: make(chan *Claim, 1)} }

// Await offers a lease until a commit uses it or stop is closed, and reports whether one
// did. The claim is nil if the caller must find the delivery, if any, with [Queue.Load].
func (q *Queue) Await(lease *Lease, stop <-chan struct{}) (claim *Claim, used bool) {
	select {
	case <-stop:
		return nil, false
	default:
	}
	q.leases.offer(lease)
	select {
	case claim = <-lease.next:
	case <-stop:
		if q.leases.retract(lease) {
			return nil, false
		}
		claim = <-lease.next
	}
	if claim.unpack() != nil {
		return nil, true // Loading the claim meets the same error, and reports it.
	}
	return claim, true
}

// A leasePool holds the idle leases of the jobs on this node, and numbers new leases.
type leasePool struct {
	lastID atomic.Int64

	mu   sync.Mutex
	idle []*Lease
}

// newLeasePool starts its ids at a random point, so nodes need not agree on them.
func newLeasePool() *leasePool {
	p := new(leasePool)
	p.lastID.Store(1<<61 + rand.Int64N(1<<62))
	return p
}

func (p *leasePool) newID() int64 { return p.lastID.Add(1) }

func (p *leasePool) offer(lease *Lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, lease)
}

// takeIdle returns nil if no lease is idle.
func (p *leasePool) takeIdle() *Lease {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	lease := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return lease
}

// retract reports false if a commit has already taken the lease.
func (p *leasePool) retract(lease *Lease) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.idle, lease)
	if i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	return i >= 0
}
