package dispatch

import (
	"context"
	"sync"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	// MemoryBytes is the budget for a node's attempts in flight. Past it, deliveries wait.
	MemoryBytes = 160 << 20
	// attemptBytes is what an attempt takes beside its body: goroutines, buffers and TLS.
	attemptBytes = 64 << 10
	// usualGrowthBytes is how much larger than its event's data a transform's result is first taken to be.
	usualGrowthBytes = 4 << 10
)

// A reservation is the memory for one attempt.
type reservation struct {
	largeBody []byte // Set if the claim came without its event's data.
	release   func()
}

// costOf counts a claim's own data twice, since the body is a copy of it.
func costOf(t *task) int64 {
	if t.Size <= queue.MaxClaimBytes {
		return ownCostOf(t) + 2*int64(t.Size)
	}
	return ownCostOf(t) + int64(t.Size)
}

// ownCostOf is the part of the cost that no other attempt can share.
func ownCostOf(t *task) int64 {
	return attemptBytes + int64(t.resultBytes) + destination.Copies(t.target.Kind)*int64(max(t.Size, t.resultBytes))
}

// reserveAtOnce returns nil if the attempt would have to wait, for memory or for its data.
func (d *Dispatcher) reserveAtOnce(t *task) *reservation {
	if t.Size > queue.MaxClaimBytes {
		return nil
	}
	if release, ok := d.cfg.Memory.TryAcquire(t.Event.OrganizationID, costOf(t)); ok {
		return &reservation{release: release}
	}
	return nil
}

// reserve waits for memory, and then loads the body if the event is large.
func (d *Dispatcher) reserve(ctx context.Context, t *task) (*reservation, error) {
	key, large := bodyKey{t.Event.ID, t.target.BodyFormat}, t.Size > queue.MaxClaimBytes
	body, release := d.bodies.join(key, func() (func(), bool) { return d.cfg.Memory.TryAcquire(t.Event.OrganizationID, ownCostOf(t)) })
	if body == nil {
		acquired, err := d.cfg.Memory.Acquire(ctx, t.Event.OrganizationID, costOf(t))
		if err != nil || !large {
			return &reservation{release: acquired}, err
		}
		body, release = d.bodies.joinOrAdd(key, acquired, func() ([]byte, error) {
			// Other attempts may come to share the body, so this one's end must not cut it short.
			data, err := d.cfg.DB.EventData(context.WithoutCancel(ctx), t.Delivery.EventID)
			event := t.Event
			event.Data = data
			return event.Body(key.format), err
		})
	}
	bytes, err := body.load()
	if err != nil {
		release()
		return nil, err
	}
	return &reservation{largeBody: bytes, release: release}, nil
}

// largeBodies lets the attempts of a large event share one body, which is loaded and
// counted once however many webhooks it goes to.
type largeBodies struct {
	mu    sync.Mutex
	inUse map[bodyKey]*largeBody
}

type bodyKey struct {
	eventID string
	format  webhook.BodyFormat
}

type largeBody struct {
	load    func() ([]byte, error)
	users   int
	release func() // Gives back the memory of its first user, which includes the body's.
}

// join shares a body that is in use, if there is one and acquire finds memory for the attempt.
func (b *largeBodies) join(key bodyKey, acquire func() (release func(), ok bool)) (_ *largeBody, leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if body := b.inUse[key]; body != nil {
		if release, ok := acquire(); ok {
			return body, b.use(key, body, release)
		}
	}
	return nil, nil
}

// joinOrAdd is for a caller who has acquired the memory for a body as well.
func (b *largeBodies) joinOrAdd(key bodyKey, release func(), load func() ([]byte, error)) (_ *largeBody, leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if body := b.inUse[key]; body != nil {
		return body, b.use(key, body, release)
	}
	if b.inUse == nil {
		b.inUse = make(map[bodyKey]*largeBody)
	}
	body := &largeBody{load: sync.OnceValues(load), release: release}
	b.inUse[key] = body
	return body, b.use(key, body, func() {})
}

// use counts a user of a body. The caller holds the lock.
func (b *largeBodies) use(key bodyKey, body *largeBody, releaseOwn func()) (leave func()) {
	body.users++
	return func() {
		releaseOwn()
		b.mu.Lock()
		defer b.mu.Unlock()
		body.users--
		if body.users == 0 {
			delete(b.inUse, key)
			body.release()
		}
	}
}
