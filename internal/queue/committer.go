package queue

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/group"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Committer lets concurrent publications, results and pulls share commits. Organizations
// take turns at them. A node has one.
type Committer struct {
	queue       *Queue
	onPublished func(events int)
	pending     pendingWeights
	tracks      [tracks]group.Runner[request, reply]
}

// A request is what one caller asks of a shared commit: publications, transitions, an edit or a pull.
type request struct {
	edits        []edit
	publications []*Publication
	transitions  []Transition
	pull         *pull
	lanes        []int32
	weight       int
	owner        string // In whose turn it is committed.
}

type reply struct {
	answers []Answer // One for each publication.
	made    []bool   // One for each transition.
	pulled  Pulled

	diverted bool // Nothing was done, since a slower track has one of the lanes.
}

// NewCommitter returns a committer that calls onPublished after each commit that has stored
// events. That function must not block.
func NewCommitter(q *Queue, onPublished func(events int)) *Committer {
	c := &Committer{queue: q, onPublished: onPublished}
	for t := range tracks {
		c.tracks[t] = group.Runner[request, reply]{
			Run:       func(ctx context.Context, requests []request) ([]reply, error) { return c.commitGroup(ctx, t, requests) },
			Blameless: func(err error) bool { return pg.Unavailable(err) || pg.LockTimedOut(err) },
			Limit:     trackLimits[t].group,
			Weigh:     func(r request) int { return r.weight },
			Owner:     func(r request) string { return r.owner },
		}
	}
	return c
}

// Publish commits publications in one transaction, in order, and returns their answers.
func (c *Committer) Publish(ctx context.Context, publications ...*Publication) ([]Answer, error) {
	r := request{publications: publications, lanes: changes{publications: publications}.lanes()}
	rows := 0
	for _, p := range publications {
		ownRows, weight := p.Cost()
		rows, r.weight = rows+ownRows, r.weight+weight
	}
	own := trackFor(r.weight)
	if r.weight <= trackLimits[fast].group {
		own = trackFor(rows) // So a single event is fast, however large its data.
	}
	reply, err := c.submit(ctx, own, r)
	return reply.answers, err
}

// throttledWeight keeps the commits of timeouts small. Each frees a slot whose next attempt needs
// a new connection, and a thousand of those at once would keep the node's cores from all others.
const throttledWeight = 16

// Settle commits a transition, and reports whether it was made.
func (c *Committer) Settle(ctx context.Context, t Transition) (made bool, err error) {
	// The results of replays, and those of receivers that time out or throttle, come in
	// thousands at once, and nobody is waiting for them.
	own, weight := fast, 1
	switch {
	case t.attempted != nil && t.attempted.Attempt.Class == webhook.ClassThrottled:
		own, weight = bulk, throttledWeight
	case t.from.Trigger == webhook.TriggerReplay:
		own = bulk
	}
	reply, err := c.submit(ctx, own, request{transitions: []Transition{t}, lanes: []int32{t.from.Lane}, weight: weight})
	return err == nil && reply.made[0], err
}

// SettleAll commits transitions in one transaction, and reports which of them were made.
func (c *Committer) SettleAll(ctx context.Context, transitions []Transition) (made []bool, err error) {
	r := request{transitions: transitions, lanes: changes{transitions: transitions}.lanes(), weight: len(transitions)}
	reply, err := c.submit(ctx, trackFor(r.weight), r)
	return reply.made, err
}

// submit commits a request on its own track, or on a slower one if its owner has used
// up its share of the fast track, or its lanes are busy there.
func (c *Committer) submit(ctx context.Context, own track, r request) (reply, error) {
	r.owner = c.queue.owners.of(r)
	if own == fast {
		defer c.pending.add(r.owner, -r.weight)
		if c.pending.add(r.owner, r.weight) >= fastShare {
			own = bulk
		}
	}
	defer c.queue.busy.mark(own, r.lanes, afterSlowWork)()
	for timeouts := 0; ; {
		t := max(min(own+track(timeouts/2), patient), c.queue.busy.trackOf(r.lanes))
		reply, err := c.tracks[t].Do(ctx, r)
		switch {
		case pg.LockTimedOut(err):
			timeouts++ // No lane was to blame. The first time, another request may have been.
		case !reply.diverted:
			return reply, err
		}
	}
}

// commitGroup commits the requests whose lanes are not busy on a slower track, and diverts the
// others. No new request joins them meanwhile, so none can bring the group to another lock.
func (c *Committer) commitGroup(ctx context.Context, t track, requests []request) ([]reply, error) {
	replies := make([]reply, len(requests))
	for {
		var ready []request
		for i, r := range requests {
			replies[i].diverted = replies[i].diverted || c.queue.busy.trackOf(r.lanes) > t
			if !replies[i].diverted {
				ready = append(ready, r)
			}
		}
		if len(ready) == 0 {
			return replies, nil
		}
		committed, err := c.tryCommit(ctx, t, ready)
		switch {
		case store.Violates(err, store.UniqueKey), pg.Deadlocked(err):
			continue // Another transaction was storing the same idempotency key. The next try finds it.
		case pg.LockTimedOut(err) && t < patient && c.markLocked(ctx, t+1, ready):
			continue
		case err != nil:
			return nil, err
		}
		for i := range replies {
			if !replies[i].diverted {
				replies[i], committed = committed[0], committed[1:]
			}
		}
		return replies, nil
	}
}

// markLocked sends the lanes that made a group wait to a slower track, and reports whether it found any.
func (c *Committer) markLocked(ctx context.Context, to track, requests []request) bool {
	var lanes []int32
	for _, r := range requests {
		lanes = append(lanes, r.lanes...)
	}
	// If this fails, the requests go to the next track after their second timeout.
	locked, _ := queuedb.New(c.queue.db.Delivery).ListLockedLanes(ctx, list.Distinct(lanes))
	c.queue.busy.mark(to, locked, afterLockTimeout)()
	return len(locked) > 0
}

func (c *Committer) tryCommit(ctx context.Context, t track, requests []request) (_ []reply, err error) {
	var ch changes
	for _, r := range requests {
		ch.edits = append(ch.edits, r.edits...)
		ch.publications = append(ch.publications, r.publications...)
		ch.transitions = append(ch.transitions, r.transitions...)
		if r.pull != nil {
			ch.pulls = append(ch.pulls, *r.pull)
		}
	}
	conn, err := c.queue.db.Delivery.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("get a connection: %w", err)
	}
	defer conn.Release() // The pool closes a connection that is still in a transaction.

	commit := c.queue.newCommit(conn, c.queue.now(), ch)
	defer commit.end()
	commit.trip.Do(commit.sql.Begin)
	pg.Tell(commit.trip, store.New(commit.trip).ExpectTables, c.queue.db.TablesID())
	err = commit.run(ctx, trackLimits[t].lockTimeout)
	if err == nil {
		commit.trip.Do(commit.sql.Commit)
		err = commit.trip.Send(ctx)
	}
	if err != nil {
		_ = queuedb.New(conn).Rollback(ctx) // This only spares the connection.
		return nil, err
	}
	commit.committed = true
	c.onPublished(len(commit.events))
	return commit.replies(requests), nil
}

// replies gives each request its part of what the commit has done.
func (c *commit) replies(requests []request) []reply {
	answers, made, pulled := c.countedAnswers(), c.made, c.plan.pulled
	return list.Map(requests, func(r request) (own reply) {
		own.answers, answers = answers[:len(r.publications)], answers[len(r.publications):]
		own.made, made = made[:len(r.transitions)], made[len(r.transitions):]
		if r.pull != nil {
			own.pulled, pulled = pulled[0], pulled[1:]
		}
		return own
	})
}
