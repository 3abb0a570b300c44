package kafkadest

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Producers lends each webhook a producer of its own, so that a broker that hangs delays
// no other webhook. A producer has goroutines and connections, and is closed when it is idle.
// Producers is safe for concurrent use.
type Producers struct {
	dialer      egress.Dialer
	idleTimeout time.Duration
	limit       int // With more producers than this open, an idle one is closed at once.

	mu   sync.Mutex
	open map[producerKey]*loan
}

type producerKey struct {
	topic    [sha256.Size]byte
	timeouts webhook.Timeouts
}

// A loan is a producer with a count of the attempts that are using it.
type loan struct {
	*producer
	key   producerKey
	users int
	idle  *time.Timer // Closes the producer, unless it has users again by then.
}

// NewProducers returns producers that connect with a dialer.
func NewProducers(dialer egress.Dialer) *Producers {
	return &Producers{dialer: dialer, idleTimeout: 30 * time.Second, limit: 1024, open: make(map[producerKey]*loan)}
}

// Close closes the producers. An attempt that is still using one fails.
func (p *Producers) Close() {
	p.mu.Lock()
	open := p.open
	p.open = make(map[producerKey]*loan)
	p.mu.Unlock()
	for _, l := range open {
		l.client.Close()
	}
}

func (p *Producers) acquire(t *Topic, timeouts webhook.Timeouts) (*loan, error) {
	key := producerKey{t.digest, timeouts}
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.open[key]
	if l == nil {
		fresh, err := newProducer(t, timeouts) // It connects only when it is used.
		if err != nil {
			return nil, err
		}
		l = &loan{producer: fresh, key: key}
		l.idle = time.AfterFunc(p.idleTimeout, func() { p.closeIfIdle(l) })
		p.open[key] = l
	}
	l.users++
	return l, nil
}

// release ends one attempt's use of a producer. If the producer is not to be reused, later
// attempts get a new one, and it is closed as soon as its other users have finished.
func (p *Producers) release(l *loan, reuse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users--
	if !reuse || l.users == 0 && len(p.open) > p.limit {
		p.forget(l)
	}
	if p.open[l.key] == l {
		l.idle.Reset(p.idleTimeout)
	} else {
		l.idle.Reset(0)
	}
}

func (p *Producers) closeIfIdle(l *loan) {
	p.mu.Lock()
	idle := l.users == 0
	if idle {
		p.forget(l)
	}
	p.mu.Unlock()
	if idle {
		l.client.Close()
	}
}

func (p *Producers) forget(l *loan) {
	if p.open[l.key] == l {
		delete(p.open, l.key)
	}
}
