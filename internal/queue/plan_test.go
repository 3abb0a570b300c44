package queue

import (
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat. The flag can give another.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// A world stands in for the tables. It answers a commit's statements as PostgreSQL would, and
// applies its plan, so that plans can be checked over long histories.
type world struct {
	t          *rapid.T
	now        time.Time
	lanes      []store.Lane
	deliveries []*Delivery
	published  []Delivery // Each event's first delivery, with its position.
	serial     int64
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, now: time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)}
	for i := range rapid.Int32Range(1, 3).Draw(t, "webhooks") {
		ceiling := rapid.Int32Range(1, 6).Draw(t, "max_in_flight")
		w.lanes = append(w.lanes, store.Lane{
			Number: i, OrganizationID: "acme", Status: webhook.Active, MaxInFlight: ceiling, WindowSize: min(initialWindow, ceiling),
		})
	}
	return w
}

// newID is like a real id, but the same in every run.
func (w *world) newID() store.ID {
	w.serial++
	id := store.Floor(w.now)
	binary.BigEndian.PutUint32(id[12:], uint32(w.serial))
	return id
}

// in returns a lane's deliveries in the given stages, or in all.
func (w *world) in(lane int32, stages ...store.Stage) []*Delivery {
	return list.Filter(w.deliveries, func(d *Delivery) bool { return d.Lane == lane && (stages == nil || slices.Contains(stages, d.Stage)) })
}

func (w *world) find(id store.ID) *Delivery {
	return w.deliveries[slices.IndexFunc(w.deliveries, func(d *Delivery) bool { return d.ID == id })]
}

func (w *world) entry(d *Delivery) *entry {
	inFlight := slices.ContainsFunc(w.in(d.Lane, store.Admitted), func(other *Delivery) bool { return other.EventID == d.EventID && other != d })
	return &entry{Delivery: *d, stored: d.Stage, eventInFlight: inFlight}
}

// inOrder returns the deliveries of an ordering key from a position on, as their index has them.
func (w *world) inOrder(key laneKey, position int64) []*Delivery {
	found := list.Filter(w.deliveries, func(d *Delivery) bool { return keyOf(d) == key && d.Position >= position })
	slices.SortFunc(found, func(a, b *Delivery) int { return cmp.Or(CompareTurns(*a, *b), cmp.Compare(b.Trigger, a.Trigger)) })
	return found
}

// drawChanges makes up what a commit is asked to do. A recovery has its commit to itself.
func (w *world) drawChanges() (ch changes) {
	t := w.t
	if rapid.IntRange(0, 5).Draw(t, "recovery") == 0 {
		return changes{additions: w.drawRecovery()}
	}
	for _, l := range w.lanes {
		switch rapid.IntRange(0, 12).Draw(t, "edit") {
		case 0:
			status := rapid.SampledFrom([]webhook.Status{webhook.Active, webhook.Active, webhook.Paused}).Draw(t, "status")
			ch.edits = append(ch.edits, edit{l.Number, func(l *lane, now time.Time) { l.signal(policy.StatusWritten{Status: status}, now) }})
		case 1:
			ceiling, rate := rapid.Int32Range(1, 6).Draw(t, "max_in_flight"), rapid.SampledFrom([]float64{0, 0, 2}).Draw(t, "rate")
			ch.edits = append(ch.edits, edit{l.Number, func(l *lane, now time.Time) { l.setLimits(ceiling, rate, now) }})
		}
		if l.WakeAt != nil && !l.WakeAt.After(w.now) {
			ch.edits = append(ch.edits, edit{l.Number, func(l *lane, _ time.Time) { l.wakeAt = time.Time{} }})
		}
		for range rapid.IntRange(0, 4).Draw(t, "additions") {
			d := Delivery{ID: w.newID(), EventID: w.newID(), Lane: l.Number, Trigger: webhook.TriggerPublish, DueAt: w.now}
			if len(w.published) > 0 && rapid.IntRange(0, 2).Draw(t, "again") == 0 {
				d.Trigger = rapid.SampledFrom([]webhook.Trigger{webhook.TriggerReplay, webhook.TriggerResend}).Draw(t, "trigger")
				d.EventID = rapid.SampledFrom(w.published[max(len(w.published)-6, 0):]).Draw(t, "event").EventID
			} else {
				d.OrderingKey, d.Position = rapid.SampledFrom([]string{"", "", "a", "b"}).Draw(t, "key"), w.serial
				w.published = append(w.published, d)
			}
			ch.additions = append(ch.additions, d)
		}
	}
	for _, d := range w.deliveries {
		if transition, ok := w.drawTransition(*d); ok {
			ch.transitions = append(ch.transitions, transition)
		}
	}
	return ch
}

// drawRecovery queues some earlier events again, each in its turn.
func (w *world) drawRecovery() (additions []Delivery) {
	for _, d := range w.published {
		queued := slices.ContainsFunc(w.deliveries, func(other *Delivery) bool {
			return pairOf(other) == pairOf(&d) && other.Trigger == webhook.TriggerReplay
		})
		if d.OrderingKey != "" && !queued && rapid.IntRange(0, 3).Draw(w.t, "owed") == 0 {
			d.ID, d.Trigger, d.DueAt = w.newID(), webhook.TriggerReplay, w.now
			additions = append(additions, d)
		}
	}
	return additions
}

func (w *world) drawTransition(d Delivery) (Transition, bool) {
	attempted := policy.Attempted{Attempt: webhook.Attempt{Trigger: d.Trigger, Number: d.AttemptCount + 1, AttemptedAt: w.now}}
	switch luck := rapid.IntRange(0, 19).Draw(w.t, "luck"); {
	case d.Stage == store.Admitted && luck < 8:
		attempted.Attempt.Class = webhook.ClassAccepted
		return AfterAttempt(d, attempted, webhook.Decision{Status: webhook.Delivered}), true
	case d.Stage == store.Admitted && luck < 12 && d.Trigger == webhook.TriggerPublish:
		attempted.Attempt.Outcome = webhook.Outcome{Class: webhook.ClassRetry, Failure: webhook.FailureConnection}
		delay := rapid.SampledFrom([]time.Duration{0, time.Second, 3 * time.Second}).Draw(w.t, "delay")
		return AfterAttempt(d, attempted, webhook.Decision{Status: webhook.Pending, RetryAt: w.now.Add(delay)}), true
	case d.Stage == store.Admitted && luck == 12:
		return Requeue(d), true
	case d.Stage != store.Admitted && luck == 19:
		return ending(webhook.Cancelled, webhook.EndWithdrawn)(d), true
	}
	return Transition{}, false
}

// apply makes transitions, as a commit's first step does.
func (w *world) apply(transitions []Transition) {
	for i := range transitions {
		t := &transitions[i]
		d := w.find(t.from.ID)
		t.overtaken = d.Overtaken
		if t.ends() {
			w.deliveries = slices.DeleteFunc(w.deliveries, func(other *Delivery) bool { return other == d })
			continue
		}
		if t.overtaken {
			t.to = store.Blocked
		}
		*d = t.result()
		d.Overtaken = false
	}
}

// plan makes a plan from no more than the statements read, once the transitions are made.
func (w *world) plan(ch changes) *plan {
	p := beginPlan(snapshot{now: w.now, lanes: slices.Clone(w.lanes), transitions: ch.transitions}, ch.edits, nil)
	f := findings{takenKeys: map[laneKey]bool{}, firstOfKey: map[laneKey]*entry{}, eventsInFlight: map[pair]bool{}}
	for _, l := range p.lanes {
		for _, stage := range []store.Stage{store.Waiting, store.Replaying, store.Retrying} {
			b := l.backlog(stage)
			inView := list.Filter(w.in(l.number(), stage), func(d *Delivery) bool { return placeOf(d).compare(b.front) >= 0 })
			slices.SortFunc(inView, func(a, b *Delivery) int { return placeOf(a).compare(placeOf(b)) })
			f.waiting = append(f.waiting, list.Map(inView[:min(len(inView), int(b.toRead))], w.entry)...)
		}
		for _, d := range w.in(l.number(), store.Admitted) {
			f.eventsInFlight[pairOf(d)] = true
		}
	}
	for _, t := range list.Filter(ch.transitions, Transition.freesKey) {
		if next := w.inOrder(t.nextTurn().laneKey, t.nextTurn().position); len(next) > 0 && next[0].Stage == store.Blocked {
			f.nextInOrder = append(f.nextInOrder, w.entry(next[0]))
		}
	}
	for _, d := range ch.additions {
		if stored := w.inOrder(keyOf(&d), 0); len(stored) > 0 && d.Trigger == webhook.TriggerPublish {
			f.takenKeys[keyOf(&d)] = true
		} else if len(stored) > 0 {
			f.firstOfKey[keyOf(&d)] = w.entry(stored[0])
		}
	}
	p.finish(f, list.Map(ch.additions, func(d Delivery) *entry { return &entry{Delivery: d} }))
	return p
}

// write applies a plan, and returns the deliveries that it admitted.
func (w *world) write(p *plan) (admitted []*Delivery) {
	for _, e := range p.inserts {
		w.deliveries = append(w.deliveries, new(e.Delivery))
	}
	for _, e := range slices.Concat(p.inserts, p.advances) {
		d := w.find(e.ID)
		d.Stage, d.Overtaken = e.Stage, e.Overtaken
		if e.Stage == store.Admitted && e.stored != store.Admitted {
			admitted = append(admitted, d)
		}
	}
	for i, l := range p.lanes {
		row := &w.lanes[i]
		row.MaxInFlight, row.WindowSize, row.InFlight, row.Pending = l.maxInFlight, l.window, l.inFlight, l.pending
		row.Waiting, row.Replaying, row.Retrying = l.waiting.count, l.replaying.count, l.retrying.count
		row.WaitingFront, row.ReplayingFront = l.waiting.front.id, l.replaying.front.id
		row.RetryingFront, row.RetryingFrontAt = l.retrying.front.id, l.retrying.front.due
		row.RateLimit, row.Tokens, row.RefilledAt, row.WakeAt = l.bucket.Rate, l.bucket.Tokens, new(l.bucket.At), nil
		row.Status, row.Epoch = l.health.Status, l.health.Epoch
		if !l.wakeAt.IsZero() {
			row.WakeAt = new(l.wakeAt)
		}
	}
	return admitted
}

func (w *world) must(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.t.Fatalf(format, args...)
	}
}

// checkLane checks the rules of admission, after a plan that admitted some of a lane's deliveries.
// If a recovery has overtaken one that was read for a slot, any other that was read may get the slot.
func (w *world) checkLane(row store.Lane, admitted []*Delivery, overtaken bool) {
	l, inFlight := newLane(row), w.in(row.Number, store.Admitted)
	counts := []int{int(l.inFlight), int(l.waiting.count), int(l.replaying.count), int(l.retrying.count), int(l.pending)}
	rows := []int{len(inFlight), len(w.in(row.Number, store.Waiting)), len(w.in(row.Number, store.Replaying)), len(w.in(row.Number, store.Retrying)), len(w.in(row.Number))}
	w.must(slices.Equal(counts, rows), "counts %v differ from the rows' %v", counts, rows)
	w.must(l.window <= l.maxInFlight && l.bucket.Tokens >= 0, "window %d of %d, and %f tokens", l.window, l.maxInFlight, l.bucket.Tokens)
	w.must(len(admitted) == 0 || !l.paused() && l.inFlight <= l.window, "admitted up to %d, in a window of %d, with status %s", l.inFlight, l.window, l.health.Status)
	w.must(len(list.Distinct(list.Map(inFlight, pairOf))) == len(inFlight), "an event is in flight twice")
	for _, d := range admitted {
		w.must(d.AttemptCount == 0 || !d.DueAt.After(w.now), "a retry was admitted early")
	}

	left := list.Map(w.in(row.Number, store.Waiting, store.Replaying, store.Retrying), w.entry)
	// A delivery that waits for its event's other attempt takes up a place in what is read.
	passedOver := slices.ContainsFunc(left, func(e *entry) bool { return e.eventInFlight })
	for _, e := range left {
		w.must(placeOf(&e.Delivery).compare(l.backlog(e.Stage).front) >= 0, "a delivery is ahead of its front, where admission will not find it")
		w.must(l.paused() || len(inFlight) > 0 || !l.wakeAt.IsZero(), "nothing will ever admit a delivery that is %s", e.Stage)
		if passedOver || l.bucket.Allows(l.room(), w.now) == 0 && e.DueAt.After(w.now) {
			continue
		}
		if e.Stage == store.Retrying && e.DueAt.After(w.now) {
			w.must(!l.wakeAt.IsZero() && !l.wakeAt.After(e.DueAt), "a retry that is due at %v has its wake-up at %v", e.DueAt, l.wakeAt)
			continue
		}
		w.must(l.bucket.Allows(l.room(), w.now) == 0, "%d slots were left unused", l.room())
		for _, d := range admitted {
			waited := &entry{Delivery: *d}
			waited.Stage = waitingStage(d)
			w.must(overtaken || byPriority(waited, e) < 0, "a delivery that was %s overtook one that is %s", waited.Stage, e.Stage)
		}
	}
}

// checkOrder checks that of an ordering key's deliveries only the first is not blocked, unless
// a later one was in flight when a recovery came.
func (w *world) checkOrder(key laneKey) {
	all := w.inOrder(key, 0)
	going := list.Filter(all, func(d *Delivery) bool { return d.Stage != store.Blocked })
	w.must(len(all) == 0 || len(going) == 1 && (going[0] == all[0] || going[0].Overtaken), "%d of the %d deliveries of %v are not blocked", len(going), len(all), key)
}

func TestPlansKeepTheRulesOverAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for range 25 {
			w.now = w.now.Add(rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, -time.Millisecond}).Draw(t, "time"))
			ch := w.drawChanges()
			w.apply(ch.transitions)

			p := w.plan(ch)

			w.must(reflect.DeepEqual(p, w.plan(ch)), "the same tables gave another plan")
			for _, d := range ch.additions {
				isIt, paused := func(e *entry) bool { return e.ID == d.ID }, p.byNumber[d.Lane].paused()
				queued, missed := slices.ContainsFunc(p.inserts, isIt), slices.ContainsFunc(p.missed, isIt)
				w.must(queued != paused && missed == (paused && d.Trigger == webhook.TriggerPublish), "a delivery is lost or unwanted")
			}
			admitted, overtaken := w.write(p), slices.ContainsFunc(p.advances, func(e *entry) bool { return e.Stage == store.Blocked })
			for _, row := range w.lanes {
				w.checkLane(row, list.Filter(admitted, func(d *Delivery) bool { return d.Lane == row.Number }), overtaken)
				w.checkOrder(laneKey{row.Number, "a"})
				w.checkOrder(laneKey{row.Number, "b"})
			}
		}
	})
}

func TestAnOrganizationAtItsCapGetsOneSlotForEachIdleWebhook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		elsewhere := rapid.Int32Range(organizationCap-20, organizationCap+5).Draw(t, "slots taken elsewhere")
		var (
			s         snapshot
			additions []*entry
		)
		for i := range rapid.Int32Range(1, 8).Draw(t, "webhooks") {
			s.lanes = append(s.lanes, store.Lane{Number: i, OrganizationID: "acme", MaxInFlight: 32, WindowSize: initialWindow})
			for j := range byte(initialWindow) {
				additions = append(additions, &entry{Delivery: Delivery{ID: store.ID{j}, EventID: store.ID{j}, Lane: i}})
			}
		}

		p := beginPlan(s, nil, nil)
		p.finish(findings{inFlight: map[string]int32{"acme": elsewhere}}, additions)

		total := elsewhere
		for _, l := range p.lanes {
			if want := max(min(organizationCap-total, initialWindow), 1); l.inFlight != want {
				t.Fatalf("with %d slots taken, a webhook got %d, want %d", total, l.inFlight, want)
			}
			total += l.inFlight
		}
	})
}
