package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/group"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Publication is events that are waiting to be stored.
type Publication interface {
	Weight() int          // Roughly how many rows it will write.
	WebhookIDs() []string // The webhooks that it has deliveries for.
}

// An EventWriter stores the events of a group of publications, as part of the commit that
// queues their deliveries. Its methods are called once each, in this order.
type EventWriter[Answer any] interface {
	// Propose adds queries to the first trip, ahead of the lanes' locks, and returns the
	// deliveries that the publications ask for.
	Propose(ctx context.Context, trip *pg.Trip, now time.Time) []Addition
	// Accept adds the events to the second trip, and returns the deliveries that still stand.
	Accept(ctx context.Context, trip *pg.Trip) []Addition
	// Committed returns an answer for each publication, given how many deliveries were
	// queued for each event's id.
	Committed(queued map[string]int32) []Answer
}

// A Settler commits transitions and pulls. A [Line] is one.
type Settler interface {
	Settle(ctx context.Context, t Transition) (made bool, err error)
	SettleAll(ctx context.Context, transitions []Transition) (made []bool, err error)
	Pull(ctx context.Context, peek Peek, count int32, lease time.Duration) (Pulled, error)
}

// A Line lets concurrent publications and results share commits. A node has one.
type Line[P Publication, Answer any] struct {
	queue     *Queue
	newWriter func([]P) EventWriter[Answer]
	tracks    [tracks]group.Runner[request[P], reply[Answer]]
}

// A request is publications, transitions or a pull.
type request[P Publication] struct {
	publications []P
	transitions  []Transition
	pull         *pull
	webhookIDs   []string
	weight       int
}

type reply[Answer any] struct {
	answers []Answer
	made    []bool
	pulled  Pulled
}

// NewLine returns a line that stores publications through the writers that newWriter returns.
func NewLine[P Publication, Answer any](q *Queue, newWriter func([]P) EventWriter[Answer]) *Line[P, Answer] {
	l := &Line[P, Answer]{queue: q, newWriter: newWriter}
	for t := range tracks {
		l.tracks[t] = group.Runner[request[P], reply[Answer]]{
			Run: func(ctx context.Context, requests []request[P]) ([]reply[Answer], error) {
				return l.commitGroup(ctx, t, requests)
			},
			Blameless: func(err error) bool { return pg.Unavailable(err) || pg.LockTimedOut(err) },
			Limit:     trackLimits[t].group,
			Weigh:     func(r request[P]) int { return r.weight },
		}
	}
	return l
}

// Publish commits publications in one transaction, in order, and returns their answers.
func (l *Line[P, Answer]) Publish(ctx context.Context, publications ...P) ([]Answer, error) {
	r := request[P]{publications: publications}
	for _, p := range publications {
		r.weight, r.webhookIDs = r.weight+p.Weight(), append(r.webhookIDs, p.WebhookIDs()...)
	}
	reply, err := l.submit(ctx, trackFor(r.weight), r)
	return reply.answers, err
}

// Settle commits a transition, and reports whether it was made.
func (l *Line[P, Answer]) Settle(ctx context.Context, t Transition) (made bool, err error) {
	// The results of replays, and those of receivers that time out or throttle, come in
	// thousands at once, and nobody is waiting for them.
	own := fast
	if t.from.Trigger == webhook.TriggerReplay || t.attempted != nil && t.attempted.Attempt.Class == webhook.ClassThrottled {
		own = bulk
	}
	reply, err := l.submit(ctx, own, request[P]{transitions: []Transition{t}, webhookIDs: []string{t.from.WebhookID}, weight: 1})
	return err == nil && reply.made[0], err
}

// SettleAll commits transitions in one transaction, and reports which of them were made.
func (l *Line[P, Answer]) SettleAll(ctx context.Context, transitions []Transition) (made []bool, err error) {
	r := request[P]{transitions: transitions, webhookIDs: list.Distinct(changes{transitions: transitions}.webhookIDs()), weight: len(transitions)}
	reply, err := l.submit(ctx, trackFor(r.weight), r)
	return reply.made, err
}

// submit commits a request on its own track, or on a slower one if its lanes are busy there.
func (l *Line[P, Answer]) submit(ctx context.Context, own track, r request[P]) (reply[Answer], error) {
	defer l.queue.busy.mark(own, r.webhookIDs, afterSlowWork)()
	for timeouts := 0; ; timeouts++ {
		// After one timeout a request tries again, since another's lock may have been the cause.
		t := max(min(own+track(timeouts/2), patient), l.queue.busy.trackOf(r.webhookIDs))
		if reply, err := l.tracks[t].Do(ctx, r); !pg.LockTimedOut(err) {
			return reply, err
		}
	}
}

func (l *Line[P, Answer]) commitGroup(ctx context.Context, t track, requests []request[P]) ([]reply[Answer], error) {
	for {
		replies, err := l.tryCommit(ctx, t, requests)
		switch {
		case store.Violates(err, store.UniqueKey), pg.Deadlocked(err):
			continue // Another transaction was storing the same idempotency key. The next try finds it.
		case pg.LockTimedOut(err) && t < patient:
			l.divertLocked(ctx, t+1, requests)
		}
		return replies, err
	}
}

// divertLocked finds the lanes that made a group wait, so that the others can go on without them.
func (l *Line[P, Answer]) divertLocked(ctx context.Context, to track, requests []request[P]) {
	var webhookIDs []string
	for _, r := range requests {
		webhookIDs = append(webhookIDs, r.webhookIDs...)
	}
	// If this fails, the requests go to the next track after their second timeout.
	locked, _ := queuedb.New(l.queue.db.Delivery).ListLockedLanes(ctx, list.Distinct(webhookIDs))
	l.queue.busy.mark(to, locked, afterLockTimeout)()
}

func (l *Line[P, Answer]) tryCommit(ctx context.Context, t track, requests []request[P]) ([]reply[Answer], error) {
	var (
		publications []P
		ch           changes
	)
	for _, r := range requests {
		publications, ch.transitions = append(publications, r.publications...), append(ch.transitions, r.transitions...)
		if r.pull != nil {
			ch.pulls = append(ch.pulls, *r.pull)
		}
	}
	writer := l.newWriter(publications)

	conn, err := l.queue.db.Delivery.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("get a connection: %w", err)
	}
	defer conn.Release()
	c, committed := l.queue.newCommit(conn, l.queue.now()), false
	defer func() {
		if c.end(committed); !committed {
			_ = queuedb.New(conn).Rollback(ctx) // If this fails, the pool closes the connection.
		}
	}()

	c.trip.Add(func() error { return c.sql.Begin(ctx) })
	c.prepare(ctx, trackLimits[t].lockTimeout)
	ch.additions = writer.Propose(ctx, c.trip, c.now)
	if err := c.read(ctx, ch); err != nil {
		return nil, err
	}
	if err := c.write(ctx, nil, writer.Accept(ctx, c.trip)); err != nil {
		return nil, err
	}
	c.trip.Add(func() error { return c.sql.Commit(ctx) })
	if err := c.trip.Send(ctx); err != nil {
		return nil, err
	}
	committed = true

	queued := make(map[string]int32)
	for _, i := range c.plan.inserts {
		queued[i.Event.ID]++
	}
	return dealReplies(requests, writer.Committed(queued), c.made, c.plan.pulled), nil
}

// dealReplies gives each request its part of a commit's answers.
func dealReplies[P Publication, Answer any](requests []request[P], answers []Answer, made []bool, pulled []Pulled) []reply[Answer] {
	return list.Map(requests, func(r request[P]) (own reply[Answer]) {
		own.answers, answers = answers[:len(r.publications)], answers[len(r.publications):]
		own.made, made = made[:len(r.transitions)], made[len(r.transitions):]
		if r.pull != nil {
			own.pulled, pulled = pulled[0], pulled[1:]
		}
		return own
	})
}
