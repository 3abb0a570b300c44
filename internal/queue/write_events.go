package queue

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
)

// writeEvents stores the new events.
func (c *commit) writeEvents(checks publicationChecks) {
	// A key is free once its event has left retention, even if the event is not yet swept.
	expired := list.Filter(checks.keyOwners.Value, func(row queuedb.FindEventsByKeyRow) bool { return !row.Kept })
	tellAbout(c, len(expired), c.sql.FreeKeys, list.Map(expired, func(row queuedb.FindEventsByKeyRow) string { return row.ID }))

	type event = *RoutedEvent
	events := c.events
	// Transactions that insert the same keys in the same order cannot deadlock.
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.IdempotencyKey, b.IdempotencyKey), cmp.Compare(a.OrganizationID, b.OrganizationID))
	})
	tellAbout(c, len(events), c.sql.InsertEvents, queuedb.InsertEventsParams{
		Now:            c.now,
		ID:             list.Map(events, func(e event) string { return e.ID }),
		OrganizationID: list.Map(events, func(e event) string { return e.OrganizationID }),
		Type:           list.Map(events, func(e event) string { return e.Type }),
		OccurredAt:     list.Map(events, func(e event) time.Time { return e.OccurredAt }),
		Data:           list.Map(events, func(e event) []byte { return e.Data }),
		IdempotencyKey: list.Map(events, func(e event) string { return e.IdempotencyKey }),
		OrderingKey:    list.Map(events, func(e event) string { return e.OrderingKey }),
		TraceParent:    list.Map(events, func(e event) string { return e.TraceParent }),
		RoutingVersion: list.Map(events, func(e event) int64 { return e.RoutingVersion }),
		FilterVerdicts: list.Map(events, func(e event) []byte { return e.Verdicts }),
		Tags: list.Map(events, func(e event) (tags []byte) {
			if len(e.Tags) > 0 {
				tags, _ = json.Marshal(e.Tags) // Strings always can be.
			}
			return tags
		}),
	})
}
