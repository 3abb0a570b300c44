package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// maxFilterTime is how long filters may run between two queries. Parsing a page of large
// events can take seconds, and PostgreSQL ends a transaction that is idle for five.
const maxFilterTime = time.Second

// A selection is the events that a replay covers.
type selection struct {
	eventIDs  []string   // Oldest first.
	nextSince *time.Time // The time of the first event that did not fit, if there is one.
	paused    bool
}

// A candidate is an event with the time by which a replay orders it.
type candidate = store.ListFailedEventsRow

// selectEvents finds what a replay covers. Previews and replays both use it, in a transaction.
func selectEvents(ctx context.Context, q *store.Queries, replay store.Replay, now time.Time) (selection, error) {
	hook, err := q.GetWebhook(ctx, replay.WebhookID)
	if err != nil {
		return selection{}, store.OrNotFound(err, "webhook", replay.WebhookID)
	}
	org, err := q.GetWebhookOrganization(ctx, replay.WebhookID)
	if err != nil {
		return selection{}, store.OrNotFound(err, "webhook", replay.WebhookID)
	}
	running, err := q.ListRunningReplays(ctx, replay.WebhookID)
	if err != nil {
		return selection{}, fmt.Errorf("list running replays: %w", err)
	}
	since := replay.Since
	if keptSince := now.Add(-org.Retention); since.Before(keptSince) {
		since = keptSince
	}

	if err := q.ReadInIndexOrder(ctx); err != nil {
		return selection{}, err
	}
	// One more than fits, to learn whether there are more and where they begin.
	found, err := q.ListFailedEvents(ctx, store.ListFailedEventsParams{
		WebhookID:      replay.WebhookID,
		FromID:         webhook.AttemptID.Floor(since),
		Before:         webhook.AttemptID.Ceiling(replay.Until),
		RunningReplays: running,
		MaxRows:        webhook.MaxReplayEvents + 1,
	})
	if err != nil {
		return selection{}, fmt.Errorf("select failed events: %w", err)
	}
	if replay.IncludeMissed {
		missed, err := selectMissed(ctx, q, hook.Webhook, since, replay.Until, running)
		if err != nil {
			return selection{}, fmt.Errorf("select missed events: %w", err)
		}
		found = append(found, missed...)
		slices.SortStableFunc(found, func(a, b candidate) int { return a.At.Compare(b.At) })
	}

	s := selection{paused: hook.Lane.Status == webhook.Paused}
	if len(found) > webhook.MaxReplayEvents {
		found, s.nextSince = found[:webhook.MaxReplayEvents], &found[webhook.MaxReplayEvents].At
	}
	for _, event := range found {
		s.eventIDs = append(s.eventIDs, event.EventID)
	}
	return s, nil
}

// selectMissed finds the oldest events that a webhook would be sent today but never was,
// and stops once it has more than one replay covers.
func selectMissed(ctx context.Context, q *store.Queries, hook store.Webhook, since, until time.Time, running []string) ([]candidate, error) {
	p := store.ListMissedEventsParams{
		OrganizationID: hook.OrganizationID,
		WebhookID:      hook.ID,
		After:          webhook.EventID.Floor(since),
		Before:         webhook.EventID.Ceiling(until),
		RunningReplays: running,
		MaxRows:        webhook.MaxReplayEvents + 1,
	}
	p.Types, p.Prefixes = webhook.SplitSubscriptions(hook.Events)
	if hook.Filter != "" {
		p.WithData, p.MaxRows = true, 32 // Each may be a megabyte.
	}
	var missed []candidate
	for {
		events, err := q.ListMissedEvents(ctx, p)
		if err != nil {
			return nil, err
		}
		more, began := len(events) == int(p.MaxRows), time.Now()
		for _, event := range events {
			subject := filter.Subject{Type: event.Type, Data: event.Data}
			if p.After = event.ID; filter.Passes(hook.Filter, &subject) {
				missed = append(missed, candidate{EventID: event.ID, At: event.CreatedAt})
			}
			subject.Close()
			if time.Since(began) > maxFilterTime {
				more = true
				break
			}
		}
		if !more || len(missed) > webhook.MaxReplayEvents {
			return missed, nil
		}
	}
}
