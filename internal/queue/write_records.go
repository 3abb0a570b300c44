package queue

import (
	"encoding/json"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// writeRecords writes what the commit adds to the history: attempts, skips and replays' counts.
func (c *commit) writeRecords() {
	var attempts []*webhook.Attempt
	for _, t := range c.plan.transitions {
		if t.attempted != nil {
			attempts = append(attempts, &t.attempted.Attempt)
		}
	}
	if len(attempts) > 0 {
		p := attemptRows(attempts)
		pg.Tell(c.trip, c.sql.InsertAttempts, p)
	}
	madeUp := pairsOf(list.Filter(c.plan.transitions, Transition.makesUp))
	tellAbout(c, len(madeUp.EventID), c.sql.ClearOutstanding, queuedb.ClearOutstandingParams(madeUp))
	if skips := c.plan.skips; len(skips) > 0 {
		eventIDs := list.Map(skips, func(a Addition) string { return a.Event.ID })
		webhookIDs := list.Map(skips, func(a Addition) string { return a.WebhookID })
		pg.Tell(c.trip, c.sql.InsertSkips, queuedb.InsertSkipsParams{EventID: eventIDs, WebhookID: webhookIDs})
	}
	for _, tally := range tallyReplays(c.plan.transitions) {
		pg.Tell(c.trip, c.sql.TallyReplay, tally)
	}
}

func attemptRows(attempts []*webhook.Attempt) queuedb.InsertAttemptsParams {
	type attempt = *webhook.Attempt
	return queuedb.InsertAttemptsParams{
		ID:                 list.Map(attempts, func(a attempt) string { return a.ID }),
		WebhookID:          list.Map(attempts, func(a attempt) string { return a.WebhookID }),
		Status:             list.Map(attempts, func(a attempt) string { return string(a.Status()) }),
		DeliveryID:         list.Map(attempts, func(a attempt) string { return a.DeliveryID }),
		EventID:            list.Map(attempts, func(a attempt) string { return a.EventID }),
		EventType:          list.Map(attempts, func(a attempt) string { return a.EventType }),
		Number:             list.Map(attempts, func(a attempt) int32 { return a.Number }),
		Trigger:            list.Map(attempts, func(a attempt) string { return string(a.Trigger) }),
		URL:                list.Map(attempts, func(a attempt) string { return a.URL }),
		ResponseStatusCode: list.Map(attempts, func(a attempt) int32 { return a.StatusCode }),
		ResponseBody:       list.Map(attempts, func(a attempt) []byte { return append([]byte{}, a.Body...) }), // Nil would be NULL.
		DurationMs:         list.Map(attempts, func(a attempt) int32 { return int32(a.Duration.Milliseconds()) }),
		FailureReason:      list.Map(attempts, func(a attempt) string { return string(a.Failure) }),
		Error:              list.Map(attempts, func(a attempt) string { return a.Error }),
		AttemptedAt:        list.Map(attempts, func(a attempt) time.Time { return a.AttemptedAt }),
		BodyTruncated:      list.Map(attempts, func(a attempt) bool { return a.BodyTruncated }),
		HeadersTruncated:   list.Map(attempts, func(a attempt) bool { return a.HeadersTruncated }),
		ResponseHeaders: list.Map(attempts, func(a attempt) []byte {
			headers, _ := json.Marshal(a.Headers) // A map of strings always can be.
			return headers
		}),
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
