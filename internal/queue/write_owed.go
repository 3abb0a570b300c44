package queue

import (
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// writeOwed keeps the table of what is owed in step with the plan.
func (c *commit) writeOwed() {
	missed := c.plan.missed
	tellAbout(c, len(missed), c.sql.OweMissed, queuedb.OweMissedParams{
		EventID: list.Map(missed, func(e *entry) store.ID { return e.EventID }),
		Lane:    list.Map(missed, func(e *entry) int32 { return e.Lane }),
		Ordered: list.Map(missed, func(e *entry) bool { return e.OrderingKey != "" }),
	})

	failed := list.Filter(c.plan.transitions, Transition.leavesOwed)
	tellAbout(c, len(failed), c.sql.OweFailed, queuedb.OweFailedParams{
		EventID:   list.Map(failed, func(t Transition) store.ID { return t.from.EventID }),
		Lane:      list.Map(failed, func(t Transition) int32 { return t.from.Lane }),
		Position:  list.Map(failed, func(t Transition) int64 { return t.position }),
		Automatic: list.Map(failed, func(t Transition) bool { return t.from.Trigger == webhook.TriggerPublish }),
	})

	var passed queuedb.PassOwedParams
	pass := func(d *Delivery, from, to string) {
		passed.EventID, passed.Lane = append(passed.EventID, d.EventID), append(passed.Lane, d.Lane)
		passed.FromReplay, passed.ToReplay = append(passed.FromReplay, from), append(passed.ToReplay, to)
	}
	for _, t := range c.plan.transitions {
		if t.from.ReplayID != "" && t.ends() && t.decision.Status != webhook.Delivered {
			pass(t.from, t.from.ReplayID, "")
		}
	}
	for _, e := range c.plan.inserts {
		if e.ReplayID != "" {
			pass(&e.Delivery, "", e.ReplayID)
		}
	}
	tellAbout(c, len(passed.Lane), c.sql.PassOwed, passed)

	madeUp := list.Map(list.Filter(c.plan.transitions, Transition.makesUp), func(t Transition) pair { return pairOf(t.from) })
	tellAbout(c, len(madeUp), c.sql.ClearOwed, queuedb.ClearOwedParams(columnsOf(madeUp)))
}
