package queue

import (
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// writeRecords writes what the plan adds to the log, apart from the ended deliveries: failed
// attempts, and replays' counts.
func (c *commit) writeRecords() {
	failed := list.Filter(c.plan.transitions, Transition.hasFailedAttempt)
	attempts := list.Map(failed, func(t Transition) *webhook.Attempt {
		if t.erased {
			return new(t.attempted.Attempt.WithoutAnswer())
		}
		return &t.attempted.Attempt
	})
	p := answerColumns(attempts)
	p.DeliveryID = list.Map(failed, func(t Transition) store.ID { return t.from.ID })
	p.EventID = list.Map(failed, func(t Transition) store.ID { return t.from.EventID })
	p.Lane = list.Map(failed, func(t Transition) int32 { return t.from.Lane })
	p.Trigger = list.Map(failed, func(t Transition) string { return string(t.from.Trigger) })
	p.EventType = list.Map(failed, func(t Transition) string { return t.from.EventType })
	p.Number = list.Map(failed, Transition.attemptCount)
	p.FailureReason = list.Map(attempts, func(a *webhook.Attempt) string { return string(a.Failure) })
	p.Error = list.Map(attempts, func(a *webhook.Attempt) string { return a.Error })
	tellAbout(c, len(failed), c.sql.InsertFailedAttempts, p)

	for _, tally := range tallyReplays(c.plan.transitions) {
		pg.Tell(c.trip, c.sql.TallyReplay, tally)
	}
}

// answerColumns fills in the columns that failed and successful attempts have in common.
func answerColumns(attempts []*webhook.Attempt) queuedb.InsertFailedAttemptsParams {
	type attempt = *webhook.Attempt
	return queuedb.InsertFailedAttemptsParams{
		ID:               list.Map(attempts, func(a attempt) store.ID { return store.IDOf(webhook.AttemptID, a.ID) }),
		DurationMs:       list.Map(attempts, func(a attempt) int32 { return int32(a.Duration.Milliseconds()) }),
		StatusCode:       list.Map(attempts, func(a attempt) int32 { return a.StatusCode }),
		BodyTruncated:    list.Map(attempts, func(a attempt) bool { return a.BodyTruncated }),
		HeadersTruncated: list.Map(attempts, func(a attempt) bool { return a.HeadersTruncated }),
		URL:              list.Map(attempts, func(a attempt) string { return a.URL }),
		ResponseHeaders:  list.Map(attempts, func(a attempt) []byte { return jsonOrNull(a.Headers) }),
		ResponseBody:     list.Map(attempts, func(a attempt) []byte { return append([]byte{}, a.Body...) }), // Nil would be NULL.
	}
}

// tallyReplays counts, for each replay, the deliveries that the transitions end.
func tallyReplays(transitions []Transition) map[string]queuedb.TallyReplayParams {
	tallies := make(map[string]queuedb.TallyReplayParams)
	for _, t := range transitions {
		if t.from.ReplayID == "" {
			continue
		}
		tally := tallies[t.from.ReplayID]
		tally.ID = t.from.ReplayID
		switch t.decision.Status {
		case webhook.Delivered:
			tally.Delivered++
		case webhook.Failed:
			tally.Failed++
		case webhook.Cancelled:
			tally.Cancelled++
		case webhook.Pending:
		}
		if t.decision.Reason == webhook.EndSuperseded {
			tally.AlreadyDelivered++
		}
		tallies[tally.ID] = tally
	}
	return tallies
}
