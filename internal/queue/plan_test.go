package queue

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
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

// A world stands in for the tables. It takes snapshots as the first trip would, and applies
// plans as the second would, so that plans can be checked over long histories.
type world struct {
	t          *rapid.T
	now        time.Time
	lanes      []store.Lane
	deliveries []*store.Delivery // In the order in which they were queued.
	ids        int
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, now: time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)}
	for i := range rapid.IntRange(1, 3).Draw(t, "webhooks") {
		ceiling := rapid.Int32Range(1, 6).Draw(t, "max_in_flight")
		w.lanes = append(w.lanes, store.Lane{
			WebhookID: fmt.Sprint("whk_", i), OrganizationID: "acme", Status: webhook.Active,
			MaxInFlight: ceiling, WindowSize: min(initialWindow, ceiling), Front: w.now,
		})
	}
	return w
}

func (w *world) in(webhookID string, stages ...store.Stage) []*store.Delivery {
	return list.Filter(w.deliveries, func(d *store.Delivery) bool { return d.WebhookID == webhookID && slices.Contains(stages, d.Stage) })
}

func (w *world) find(id string) *store.Delivery {
	return w.deliveries[slices.IndexFunc(w.deliveries, func(d *store.Delivery) bool { return d.ID == id })]
}

func (w *world) isInFlight(webhookID, eventID string) bool {
	return slices.ContainsFunc(w.in(webhookID, store.Admitted), func(d *store.Delivery) bool { return d.EventID == eventID })
}

func (w *world) candidate(d *store.Delivery) candidate {
	return candidate{
		place: place{*d.NextAttemptAt, d.ID}, class: classOf(d.Trigger), webhookID: d.WebhookID, eventID: d.EventID,
		eventInFlight: w.isInFlight(d.WebhookID, d.EventID), stored: d.Stage,
	}
}

func inLine(a, b candidate) int { return cmp.Or(cmp.Compare(a.class, b.class), a.compare(b.place)) }

// drawChanges makes up what a commit is asked to do.
func (w *world) drawChanges() (ch changes) {
	t := w.t
	for _, l := range w.lanes {
		switch rapid.IntRange(0, 12).Draw(t, "edit") {
		case 0:
			status := rapid.SampledFrom([]webhook.Status{webhook.Active, webhook.Active, webhook.Paused}).Draw(t, "status")
			ch.edits = append(ch.edits, edit{l.WebhookID, func(l *lane, now time.Time) { l.signal(policy.StatusWritten{Status: status}, now) }})
		case 1:
			ceiling, rate := rapid.Int32Range(1, 6).Draw(t, "max_in_flight"), rapid.SampledFrom([]float64{0, 0, 2}).Draw(t, "rate")
			ch.edits = append(ch.edits, edit{l.WebhookID, func(l *lane, now time.Time) { l.setLimits(ceiling, rate, now) }})
		}
		if l.WakeAt != nil && !l.WakeAt.After(w.now) {
			ch.edits = append(ch.edits, edit{l.WebhookID, func(l *lane, _ time.Time) { l.wakeAt = time.Time{} }})
		}
		for range rapid.IntRange(0, 4).Draw(t, "additions") {
			w.ids++
			a := Addition{ID: fmt.Sprintf("dlv_%04d", w.ids), WebhookID: l.WebhookID, Trigger: webhook.TriggerPublish, Event: &webhook.Event{ID: fmt.Sprint("evt_", w.ids)}}
			if rapid.IntRange(0, 2).Draw(t, "again") == 0 {
				a.Trigger = rapid.SampledFrom([]webhook.Trigger{webhook.TriggerReplay, webhook.TriggerResend}).Draw(t, "trigger")
				a.Event.ID = fmt.Sprint("evt_", rapid.IntRange(max(w.ids-6, 0), w.ids).Draw(t, "event"))
			} else {
				a.OrderingKey = rapid.SampledFrom([]string{"", "", "a", "b"}).Draw(t, "key")
			}
			ch.additions = append(ch.additions, a)
		}
	}
	for _, d := range w.deliveries {
		if transition, ok := w.drawTransition(*d); ok {
			ch.transitions = append(ch.transitions, transition)
		}
	}
	return ch
}

func (w *world) drawTransition(d store.Delivery) (Transition, bool) {
	if d.Stage == store.Finished {
		return Transition{}, false
	}
	attempted := policy.Attempted{Attempt: webhook.Attempt{Trigger: d.Trigger, Number: d.AttemptCount + 1, AttemptedAt: w.now}}
	switch luck := rapid.IntRange(0, 19).Draw(w.t, "luck"); {
	case d.Stage == store.Admitted && luck < 8:
		attempted.Attempt.Class = webhook.ClassAccepted
		return AfterAttempt(d, attempted, webhook.Decision{Status: webhook.Delivered}), true
	case d.Stage == store.Admitted && luck < 12:
		attempted.Attempt.Outcome = webhook.Outcome{Class: webhook.ClassRetry, Failure: webhook.FailureConnection}
		return AfterAttempt(d, attempted, webhook.Decision{Status: webhook.Pending, RetryAt: w.now}), true
	case d.Stage == store.Snoozed && luck < 8:
		return Requeue(d), true
	case d.Stage != store.Admitted && luck == 19:
		return Ending(webhook.Cancelled, webhook.EndWithdrawn)(d), true
	}
	return Transition{}, false
}

// plan makes the transitions, and plans with no more of the waiting deliveries than the SQL reads.
func (w *world) plan(ch changes) *plan {
	for _, t := range ch.transitions {
		d := w.find(t.from.ID)
		d.Stage, d.NextAttemptAt = t.to, new(t.decision.RetryAt)
	}
	p := beginPlan(snapshot{now: w.now, lanes: slices.Clone(w.lanes), transitions: ch.transitions}, ch.edits, nil)
	s := findings{takenKeys: map[laneKey]bool{}, eventsInFlight: map[laneKey]bool{}}
	for _, l := range p.lanes {
		waiting := list.Map(w.in(l.id(), store.Waiting), w.candidate)
		slices.SortFunc(waiting, inLine)
		s.waiting = append(s.waiting, waiting[:l.toRead()]...)

		for _, d := range w.in(l.id(), store.Blocked, store.Waiting, store.Admitted, store.Snoozed) {
			key := laneKey{d.WebhookID, d.OrderingKey}
			if d.Stage == store.Blocked && !s.takenKeys[key] {
				s.nextInOrder = append(s.nextInOrder, w.candidate(d))
			}
			s.takenKeys[key] = true
			if d.Stage == store.Admitted {
				s.eventsInFlight[laneKey{d.WebhookID, d.EventID}] = true
			}
		}
	}
	p.finish(s, ch.additions)
	return p
}

// write applies a plan, and returns the deliveries that it admitted.
func (w *world) write(p *plan) (admitted []*store.Delivery) {
	set := func(d *store.Delivery, stage store.Stage) {
		if d.Stage = stage; stage == store.Admitted {
			admitted = append(admitted, d)
		}
	}
	for _, a := range p.advances {
		set(w.find(a.id), a.stage)
	}
	for _, i := range p.inserts {
		w.deliveries = append(w.deliveries, new(i.Delivery(w.now)))
		set(w.find(i.ID), i.stage)
	}
	for i, l := range p.lanes {
		row := &w.lanes[i]
		row.MaxInFlight, row.WindowSize, row.InFlight, row.Waiting, row.Pending = l.maxInFlight, l.window, l.inFlight, l.waiting, l.pending
		row.RateLimit, row.Tokens, row.RefilledAt, row.WakeAt = l.bucket.Rate, l.bucket.Tokens, new(l.bucket.At), nil
		row.Front, row.FrontID, row.ReplayFront, row.ReplayFrontID = l.fronts[live].due, l.fronts[live].id, l.fronts[replayed].due, l.fronts[replayed].id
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

// checkLane holds a lane to the rules, after a plan that admitted some of its deliveries.
func (w *world) checkLane(l *lane, admitted []*store.Delivery) {
	inFlight, waiting := w.in(l.id(), store.Admitted), w.in(l.id(), store.Waiting)
	pending := w.in(l.id(), store.Blocked, store.Waiting, store.Admitted, store.Snoozed)
	w.must(int(l.inFlight) == len(inFlight) && int(l.waiting) == len(waiting) && int(l.pending) == len(pending),
		"counts %d, %d, %d differ from the rows' %d, %d, %d", l.inFlight, l.waiting, l.pending, len(inFlight), len(waiting), len(pending))
	w.must(l.window <= l.maxInFlight && l.bucket.Tokens >= 0, "window %d of %d, and %f tokens", l.window, l.maxInFlight, l.bucket.Tokens)
	w.must(len(admitted) == 0 || !l.paused() && l.inFlight <= l.window, "admitted up to %d, in a window of %d, with status %s", l.inFlight, l.window, l.health.Status)
	w.must(len(waiting) == 0 || l.paused() || len(inFlight) > 0 || !l.wakeAt.IsZero(), "nothing will ever admit %d waiting deliveries", len(waiting))
	w.must(len(list.Distinct(list.Map(inFlight, func(d *store.Delivery) string { return d.EventID }))) == len(inFlight), "an event is in flight twice")

	taken := make(map[string]bool)
	for _, d := range pending {
		w.must((d.Stage == store.Blocked) == (d.OrderingKey != "" && taken[d.OrderingKey]), "%s with key %q is %s", d.ID, d.OrderingKey, d.Stage)
		taken[d.OrderingKey] = true
	}
	left := list.Map(waiting, w.candidate)
	// A delivery that waits for its event's other attempt takes up a place in what is read.
	heldBack := slices.ContainsFunc(left, func(c candidate) bool { return c.eventInFlight })
	for _, c := range left {
		w.must(c.compare(l.fronts[c.class]) >= 0, "%s is ahead of its front, where admission will not find it", c.id)
		for _, d := range admitted {
			w.must(heldBack || inLine(w.candidate(d), c) < 0, "%s overtook %s", d.ID, c.id)
		}
	}
	w.must(heldBack || len(waiting) == 0 || l.bucket.Allows(l.room(), w.now) == 0, "%d slots were left unused", l.room())
}

func TestPlansKeepTheRulesOverAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for range 25 {
			w.now = w.now.Add(rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, -time.Millisecond}).Draw(t, "time"))
			ch := w.drawChanges()

			p := w.plan(ch)

			w.must(reflect.DeepEqual(p, w.plan(ch)), "the same tables gave another plan")
			for _, a := range ch.additions {
				queued := slices.ContainsFunc(p.inserts, func(i insert) bool { return i.Addition == a })
				paused := p.byID[a.WebhookID].paused()
				w.must(queued != paused && slices.Contains(p.skips, a) == (paused && a.Trigger == webhook.TriggerPublish), "%s is lost or unwanted", a.ID)
			}
			admitted := w.write(p)
			for _, l := range p.lanes {
				w.checkLane(l, list.Filter(admitted, func(d *store.Delivery) bool { return d.WebhookID == l.id() }))
			}
		}
	})
}

func TestAnOrganizationAtItsCapGetsOneSlotForEachIdleWebhook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		elsewhere := rapid.Int32Range(organizationCap-20, organizationCap+5).Draw(t, "slots held elsewhere")
		var s snapshot
		var additions []Addition
		for i := range rapid.IntRange(1, 8).Draw(t, "webhooks") {
			s.lanes = append(s.lanes, store.Lane{WebhookID: fmt.Sprint(i), OrganizationID: "acme", MaxInFlight: 32, WindowSize: initialWindow})
			for j := range initialWindow {
				additions = append(additions, Addition{ID: fmt.Sprint(i, j), WebhookID: fmt.Sprint(i), Event: &webhook.Event{ID: fmt.Sprint(j)}})
			}
		}

		total := elsewhere
		p := beginPlan(s, nil, nil)
		p.finish(findings{inFlight: map[string]int32{"acme": elsewhere}}, additions)
		for _, l := range p.lanes {
			if want := max(min(organizationCap-total, initialWindow), 1); l.inFlight != want {
				t.Fatalf("with %d slots held, a webhook got %d, want %d", total, l.inFlight, want)
			}
			total += l.inFlight
		}
	})
}
