package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

const (
	// WatchInterval is how often [Waiters.Watch] must be called. Behind a connection pooler,
	// it is how late a call can wake.
	WatchInterval = 50 * time.Millisecond
	// listenFor is how long one call of [Waiters.Watch] listens, after it has looked at the lanes.
	listenFor = 500 * time.Millisecond
	// keepListening is how long the connection outlasts the last waiting call.
	keepListening = time.Minute
)

// Waiters holds a node's pull calls that are waiting for deliveries. They use no database
// connection: the node has one that listens for them all, while there are any.
//
// A webhook's calls are woken one at a time, and each that finds something wakes the next.
// So one delivery does not send a thousand calls to the database.
type Waiters struct {
	queue     *Queue
	dismissed chan struct{}
	dismiss   sync.Once

	mu        sync.Mutex
	byWebhook map[string]*waitingCalls

	// These are used only by Watch and Close.
	listener *pgx.Conn
	neededAt time.Time
}

type waitingCalls struct {
	count int
	wake  chan struct{} // It keeps one wake-up for a call that is still looking at the lane.
}

// NewWaiters returns an empty set of waiters.
func NewWaiters(q *Queue) *Waiters {
	return &Waiters{queue: q, dismissed: make(chan struct{}), byWebhook: make(map[string]*waitingCalls)}
}

// Join adds a call, which must then look at the lane before it waits on the channel. When
// it leaves, it must wake the next call unless its last look found nothing.
func (w *Waiters) Join(webhookID string) (wake <-chan struct{}, leave func(wakeNext bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls := w.byWebhook[webhookID]
	if calls == nil {
		calls = &waitingCalls{wake: make(chan struct{}, 1)}
		w.byWebhook[webhookID] = calls
	}
	calls.count++
	return calls.wake, func(wakeNext bool) {
		w.mu.Lock()
		calls.count--
		if calls.count == 0 {
			delete(w.byWebhook, webhookID)
		}
		w.mu.Unlock()
		if wakeNext {
			w.wakeOne(webhookID)
		}
	}
}

// Dismiss tells the calls to wait no longer, since the node is stopping.
func (w *Waiters) Dismiss() { w.dismiss.Do(func() { close(w.dismissed) }) }

// Dismissed returns a channel that [Waiters.Dismiss] closes.
func (w *Waiters) Dismissed() <-chan struct{} { return w.dismissed }

func (w *Waiters) wakeOne(webhookID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if calls := w.byWebhook[webhookID]; calls != nil {
		select {
		case calls.wake <- struct{}{}:
		default:
		}
	}
}

func (w *Waiters) webhookIDs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.byWebhook))
}

// Watch wakes the calls that have something to find. It is not safe for concurrent use.
//
// It looks at their lanes, and then listens for a moment. The look makes up for whatever
// was announced while nothing listened, and is all that works behind a connection pooler.
func (w *Waiters) Watch(ctx context.Context) (err error) {
	switch {
	case len(w.webhookIDs()) > 0:
		w.neededAt = time.Now()
	case w.queue.db.Pooled || time.Since(w.neededAt) > keepListening:
		w.Close()
		return nil
	}
	if w.queue.db.Pooled {
		return w.look(ctx, w.queue.db.Delivery)
	}
	if err = w.listen(ctx); err != nil {
		w.Close()
	}
	return err
}

func (w *Waiters) look(ctx context.Context, conn pg.BatchSender) error {
	// Nearly all the lanes are empty, and this finds that out with a fraction of a peek's work.
	webhookIDs, err := query(ctx, conn, (*queuedb.Queries).ListLanesWithNews, w.webhookIDs())
	var peeks []Peek
	if err == nil && len(webhookIDs) > 0 {
		peeks, err = w.queue.peekAt(ctx, conn, webhookIDs)
	}
	if err != nil {
		return fmt.Errorf("look at lanes: %w", err)
	}
	for i, peek := range peeks {
		if peek.Available > 0 || !peek.Found {
			w.wakeOne(webhookIDs[i])
		}
	}
	return nil
}

func (w *Waiters) listen(ctx context.Context) error {
	if w.listener == nil {
		conn, err := w.queue.db.Delivery.Acquire(ctx)
		if err != nil {
			return fmt.Errorf("get a connection: %w", err)
		}
		w.listener = conn.Hijack()
		if err := queuedb.New(w.listener).ListenForPullable(ctx); err != nil {
			return fmt.Errorf("listen: %w", err)
		}
	}
	// On this connection, the look also shows that the connection is alive.
	if err := w.look(ctx, w.listener); err != nil {
		return err
	}
	moment, cancel := context.WithTimeout(ctx, listenFor)
	defer cancel()
	for {
		notification, err := w.listener.WaitForNotification(moment)
		switch {
		case err == nil:
			w.wakeOne(notification.Payload)
		case moment.Err() != nil:
			return ctx.Err()
		default:
			return fmt.Errorf("listen: %w", err)
		}
	}
}

// Close closes the connection that listens, if there is one. It must not run beside [Waiters.Watch].
func (w *Waiters) Close() {
	if w.listener != nil {
		_ = w.listener.Close(context.Background()) // The socket is closed whatever the error.
		w.listener = nil
	}
}
