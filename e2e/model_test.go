package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

const (
	modelRetention     = 3 * oneDay
	modelOwedRetention = 4 * oneDay
	modelQuota         = 2
)

// modelPolicies are like the built-in ones, but have no jitter and are quicker to give up.
var modelPolicies = []*redialv1.Policy{
	{
		Name:        "patient",
		RetryDelays: []*durationpb.Duration{durationpb.New(time.Minute), durationpb.New(time.Hour), durationpb.New(oneDay)},
		PauseRules:  []*redialv1.PauseRule{{FailingFor: durationpb.New(oneDay)}},
	},
	{
		Name:          "hasty",
		RetryDelays:   []*durationpb.Duration{durationpb.New(time.Hour), durationpb.New(time.Hour)},
		RetryStatuses: []string{"5xx"},
		MaxEventAge:   durationpb.New(6 * time.Hour),
		PauseRules:    []*redialv1.PauseRule{{FailedDeliveries: 4}, {FailedDeliveries: 2, SinceSuccess: durationpb.New(oneDay)}},
	},
}

// A model is the rules for one webhook, written as plainly as they can be. It shares no
// code with the server. Deliveries have no promised order, so it is told in which order
// the requests came, and judges whether each was due.
type model struct {
	now           time.Time
	policy        *redialv1.Policy
	subscription  string
	status        string
	pausedAt      time.Time
	lastSuccess   time.Time   // Or the webhook's creation.
	streak        []time.Time // Of the automatic attempts that failed.
	streakEndings int32       // The deliveries that they ended.
	rulePauses    int
	replaysByDate map[string]int
	events        []*modelEvent
	deliveries    []*modelDelivery
}

type modelEvent struct {
	id, eventType string
	published     time.Time
	failures      []time.Time
	missed        bool // A pause kept it from being queued.
	acknowledged  bool
}

type modelDelivery struct {
	event          *modelEvent
	trigger, state string
	attempts       int
	due, ended     time.Time
}

func (d *modelDelivery) String() string {
	return describeDelivery(d.event.id, fmt.Sprint(d.trigger, " ", d.state, " after ", d.attempts), d.due)
}

func describeDelivery(eventID, fate string, due time.Time) string {
	if strings.Contains(fate, "pending") {
		fate += ", due " + due.Format(time.DateTime)
	}
	return eventID + " " + fate
}

func (m *model) subscribes(e *modelEvent) bool {
	return strings.HasPrefix(e.eventType, strings.TrimSuffix(m.subscription, "*"))
}

func (m *model) retains(t time.Time) bool { return m.now.Sub(t) <= modelRetention }

func (m *model) isDue(d *modelDelivery) bool { return d.state == "pending" && !d.due.After(m.now) }

func (m *model) isTooOld(e *modelEvent, at time.Time) bool {
	return m.policy.GetMaxEventAge() != nil && at.Sub(e.published) > m.policy.GetMaxEventAge().AsDuration()
}

func (m *model) queue(e *modelEvent, trigger string) {
	m.deliveries = append(m.deliveries, &modelDelivery{event: e, trigger: trigger, state: "pending", due: m.now})
}

func (m *model) end(d *modelDelivery, state string) { d.state, d.ended = state, m.now }

func (m *model) pending(e *modelEvent) []*modelDelivery {
	return slices.DeleteFunc(slices.Clone(m.deliveries), func(d *modelDelivery) bool { return d.event != e || d.state != "pending" })
}

func (m *model) publish(id, eventType string) {
	e := &modelEvent{id: id, eventType: eventType, published: m.now}
	m.events = append(m.events, e)
	e.missed = m.status == "paused" && m.subscribes(e)
	if !e.missed && m.subscribes(e) {
		m.queue(e, "publish")
	}
}

// spendQuota reports whether a replay was left to spend.
func (m *model) spendQuota() bool {
	today := m.now.Format(time.DateOnly)
	if m.replaysByDate[today] == modelQuota {
		return false
	}
	m.replaysByDate[today]++
	return true
}

// replay reports whether the quota allows it.
func (m *model) replay(since time.Time, includeMissed bool) bool {
	if !m.spendQuota() {
		return false
	}
	inWindow := func(t time.Time) bool { return !t.Before(since) && m.retains(t) }
	for _, e := range m.events {
		failed := slices.ContainsFunc(e.failures, inWindow)
		missed := includeMissed && inWindow(e.published) && m.subscribes(e) && len(e.failures)+len(m.pending(e)) == 0
		if m.status != "paused" && !e.acknowledged && (failed || missed) {
			m.queue(e, "replay")
		}
	}
	return true
}

// owedEvents returns the events that a recovery would send.
func (m *model) owedEvents() []*modelEvent {
	return slices.DeleteFunc(slices.Clone(m.events), func(e *modelEvent) bool {
		lost, kept := e.missed || len(e.failures) > 0, m.now.Sub(e.published) <= modelOwedRetention
		for _, d := range m.deliveries {
			if d.event == e {
				lost, kept = lost || d.state == "failed expired", kept || d.state == "pending" || m.retains(d.ended)
			}
		}
		return e.acknowledged || !lost || !kept
	})
}

// recover reports whether the quota allows it.
func (m *model) recover() bool {
	owed := m.owedEvents()
	if len(owed) > 0 && !m.spendQuota() {
		return false
	}
	m.resume()
	for _, e := range owed {
		m.queue(e, "replay")
	}
	return true
}

// mend ends the failure streak of a webhook that is not paused.
func (m *model) mend() {
	if m.status != "paused" {
		m.status, m.streak, m.streakEndings = "active", nil, 0
	}
}

func (m *model) pause() {
	if m.status != "paused" {
		m.status, m.pausedAt = "paused", m.now
	}
}

func (m *model) resume() {
	if m.status == "paused" {
		m.status = "active"
		m.mend()
	}
}

func (m *model) succeed() {
	m.lastSuccess = m.now
	m.mend()
}

// review does what time alone does.
func (m *model) review() {
	for _, rule := range m.policy.GetPauseRules() {
		if m.status == "degraded" &&
			m.streak[len(m.streak)-1].Sub(m.streak[0]) >= rule.GetFailingFor().AsDuration() &&
			m.streakEndings >= rule.GetFailedDeliveries() &&
			m.now.Sub(m.lastSuccess) >= rule.GetSinceSuccess().AsDuration() {
			m.pause()
			m.rulePauses++
		}
	}
	for _, d := range m.deliveries {
		if m.status == "paused" && d.trigger == "replay" && d.state == "pending" {
			m.end(d, "cancelled replay_cancelled")
		}
		if m.isDue(d) && d.attempts > 0 && m.isTooOld(d.event, m.now) || d.state == "pending" && m.status == "paused" && m.now.Sub(m.pausedAt) > modelOwedRetention {
			m.end(d, "failed expired")
		}
	}
}

// sendable returns the deliveries that the receiver should be sent now.
func (m *model) sendable() []*modelDelivery {
	return slices.DeleteFunc(slices.Clone(m.deliveries), func(d *modelDelivery) bool { return m.status == "paused" || !m.isDue(d) })
}

func (m *model) attempt(d *modelDelivery, answer int) {
	d.attempts++
	if answer == http.StatusOK {
		m.end(d, "delivered")
		for _, other := range m.pending(d.event) {
			if other.trigger != "resend" {
				m.end(other, "cancelled superseded")
			}
		}
		d.event.acknowledged = true
		m.succeed()
		return
	}

	d.event.failures = append(d.event.failures, m.now)
	switch delays := m.policy.GetRetryDelays(); {
	case d.trigger != "publish":
		m.end(d, "failed exhausted")
		return
	case answer < http.StatusInternalServerError && len(m.policy.GetRetryStatuses()) > 0:
		m.end(d, "failed rejected")
	case d.attempts > len(delays):
		m.end(d, "failed exhausted")
	default:
		d.due = m.now.Add(delays[d.attempts-1].AsDuration())
		if m.isTooOld(d.event, d.due) {
			m.end(d, "failed expired")
		}
	}
	m.status, m.streak = "degraded", append(m.streak, m.now)
	if d.state != "pending" {
		m.streakEndings++
	}
	m.review()
}

// listed returns the deliveries that the API should list.
func (m *model) listed() []*modelDelivery {
	return slices.DeleteFunc(slices.Clone(m.deliveries), func(d *modelDelivery) bool { return d.state != "pending" && !m.retains(d.ended) })
}
