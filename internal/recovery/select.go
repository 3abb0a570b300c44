package recovery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	// One more than fits, to learn whether there are more and where they begin.
	searchLimit = webhook.MaxReplayEvents + 1
	// maxFilterTime is how long filters may run between two queries. Parsing a page of large
	// events can take seconds, and PostgreSQL ends a transaction that is idle for five.
	maxFilterTime = time.Second
)

// A find is an event that a search has found, with the time by which a replay orders it.
type find = store.ListFailedEventsRow

// A selection is the events that a replay covers.
type selection struct {
	eventIDs  []string   // Oldest first.
	nextSince *time.Time // The time of the first event that did not fit, if there is one.
}

// selectOldest merges what searches have found.
func selectOldest(found ...[]find) (s selection) {
	merged := slices.Concat(found...)
	slices.SortStableFunc(merged, func(a, b find) int { return a.At.Compare(b.At) })
	seen := make(map[string]bool, len(merged))
	for _, event := range merged {
		if seen[event.EventID] {
			continue
		}
		if len(s.eventIDs) == webhook.MaxReplayEvents {
			s.nextSince = &event.At
			break
		}
		seen[event.EventID], s.eventIDs = true, append(s.eventIDs, event.EventID)
	}
	return s
}

// A search looks for events to send a webhook again, within a transaction. It finds none
// that the webhook has acknowledged, that a replay is about to send, or that is withdrawn.
// Each of its methods returns the oldest events, and stops at searchLimit.
type search struct {
	q              *store.Queries
	hook           store.GetWebhookRow
	org            store.Organization
	keptSince, now time.Time
	runningReplays []string
}

func newSearch(ctx context.Context, q *store.Queries, webhookID string, now time.Time) (s search, err error) {
	s = search{q: q, now: now}
	if s.hook, err = q.GetWebhook(ctx, webhookID); err != nil {
		return s, store.OrNotFound(err, "webhook", webhookID)
	}
	if s.org, err = q.GetWebhookOrganization(ctx, webhookID); err != nil {
		return s, store.OrNotFound(err, "webhook", webhookID)
	}
	if s.runningReplays, err = q.ListRunningReplays(ctx, webhookID); err != nil {
		return s, fmt.Errorf("list running replays: %w", err)
	}
	s.keptSince = now.Add(-s.org.Retention)
	return s, q.ReadInIndexOrder(ctx)
}

// forReplay selects what the replay of a period covers.
func (s search) forReplay(ctx context.Context, replay store.Replay) (selection, error) {
	failed, err := s.failed(ctx, replay.Since, replay.Until)
	if err != nil || !replay.IncludeMissed {
		return selectOldest(failed), err
	}
	missed, err := s.neverAttempted(ctx, replay.Since, replay.Until, false)
	return selectOldest(failed, missed), err
}

// retained moves the start of a period up to that of the retention period.
func (s search) retained(since time.Time) time.Time {
	if since.Before(s.keptSince) {
		return s.keptSince
	}
	return since
}

// failed finds the events with a failed attempt in a period.
func (s search) failed(ctx context.Context, since, until time.Time) ([]find, error) {
	found, err := s.q.ListFailedEvents(ctx, store.ListFailedEventsParams{
		WebhookID:      s.hook.Webhook.ID,
		FromID:         webhook.AttemptID.Floor(s.retained(since)),
		Before:         webhook.AttemptID.Ceiling(until),
		RunningReplays: s.runningReplays,
		MaxRows:        searchLimit,
	})
	if err != nil {
		return nil, fmt.Errorf("select failed events: %w", err)
	}
	return found, nil
}

// skipped finds the events that are recorded as skipped by a pause.
func (s search) skipped(ctx context.Context) ([]find, error) {
	rows, err := s.q.ListSkippedEvents(ctx, store.ListSkippedEventsParams{
		WebhookID:      s.hook.Webhook.ID,
		FromID:         webhook.EventID.Floor(s.keptSince),
		RunningReplays: s.runningReplays,
		MaxRows:        searchLimit,
	})
	if err != nil {
		return nil, fmt.Errorf("select skipped events: %w", err)
	}
	return list.Map(rows, func(row store.ListSkippedEventsRow) find { return find(row) }), nil
}

// skippedUnrecorded finds the events that nodes of schema 2, which record no skips,
// published during the webhook's pauses.
func (s search) skippedUnrecorded(ctx context.Context) (found []find, err error) {
	pauses, err := s.q.ListPauses(ctx, s.hook.Webhook.ID, s.keptSince)
	if err != nil {
		return nil, fmt.Errorf("list pauses: %w", err)
	}
	if since := s.hook.Lane.PausedAt; since != nil {
		pauses = append(pauses, store.ListPausesRow{Since: *since, Until: s.now})
	}
	for _, pause := range pauses {
		missed, err := s.neverAttempted(ctx, pause.Since, pause.Until, true)
		if found = append(found, missed...); err != nil || len(found) >= searchLimit {
			return found, err
		}
	}
	return found, nil
}

// neverAttempted finds the events of a period that the webhook would be sent today, but
// that have had no attempt and are not waiting for one.
func (s search) neverAttempted(ctx context.Context, since, until time.Time, onlyUnrecorded bool) ([]find, error) {
	hook := s.hook.Webhook
	p := store.ListMissedEventsParams{
		OrganizationID: hook.OrganizationID,
		WebhookID:      hook.ID,
		After:          webhook.EventID.Floor(s.retained(since)),
		Before:         webhook.EventID.Ceiling(until),
		OnlyUnrecorded: onlyUnrecorded,
		RunningReplays: s.runningReplays,
		MaxRows:        searchLimit,
	}
	p.Types, p.Prefixes = webhook.SplitSubscriptions(hook.Events)
	if hook.Filter != "" {
		p.WithData, p.MaxRows = true, 32 // Each may be a megabyte.
	}
	var missed []find
	for {
		events, err := s.q.ListMissedEvents(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("select missed events: %w", err)
		}
		more, began := len(events) == int(p.MaxRows), time.Now()
		for _, event := range events {
			subject := filter.Subject{OrganizationID: hook.OrganizationID, Type: event.Type, Data: event.Data}
			if p.After = event.ID; filter.Passes(hook.Filter, &subject) {
				missed = append(missed, find{EventID: event.ID, At: event.CreatedAt})
			}
			subject.Close()
			if time.Since(began) > maxFilterTime {
				more = true
				break
			}
		}
		if !more || len(missed) >= searchLimit {
			return missed, nil
		}
	}
}
