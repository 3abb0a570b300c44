package recovery

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/expression/filter"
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

// pastAll sorts after every id.
const pastAll = "~"

// A find is an event that a search has found.
type find struct {
	key     string // The id in whose order the search reads.
	eventID string
	at      time.Time // By which a replay orders it.
}

// A selection is the events that a replay covers.
type selection struct {
	eventIDs  []string   // Oldest first.
	nextSince *time.Time // The time of the first event that did not fit, if there is one.
	lastKeys  []string   // For each search, the key of its last find that was taken, or [pastAll] if it had none.
}

// selectOldest merges what searches have found. It takes a beginning of each list.
func selectOldest(found ...[]find) selection {
	s := selection{lastKeys: make([]string, len(found))}
	for i, finds := range found {
		if len(finds) == 0 {
			s.lastKeys[i] = pastAll
		}
	}
	seen := make(map[string]bool)
	for {
		oldest := -1
		for i, finds := range found {
			if len(finds) > 0 && (oldest < 0 || finds[0].at.Before(found[oldest][0].at)) {
				oldest = i
			}
		}
		if oldest < 0 {
			return s
		}
		switch event := found[oldest][0]; {
		case seen[event.eventID]:
		case len(s.eventIDs) == webhook.MaxReplayEvents:
			s.nextSince = &event.at
			return s
		default:
			seen[event.eventID], s.eventIDs = true, append(s.eventIDs, event.eventID)
		}
		s.lastKeys[oldest], found[oldest] = found[oldest][0].key, found[oldest][1:]
	}
}

// A search looks for events to send a webhook again, within a transaction. It finds none
// that the webhook has acknowledged, that a replay is about to send, or that is withdrawn.
// Each of its methods returns the oldest events whose keys follow after, and stops at searchLimit.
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
	failed, err := s.failed(ctx, replay.Since, replay.Until, "", pastAll)
	if err != nil || !replay.IncludeMissed {
		return selectOldest(failed), err
	}
	missed, err := s.neverAttempted(ctx, replay.Since, replay.Until, "", false)
	return selectOldest(failed, missed), err
}

// retained moves the start of a period up to that of the retention period.
func (s search) retained(since time.Time) time.Time {
	if since.Before(s.keptSince) {
		return s.keptSince
	}
	return since
}

// failed finds the events with a failed attempt in a period. From the event id
// skippedFrom on, it leaves out those that [search.skipped] finds.
func (s search) failed(ctx context.Context, since, until time.Time, after, skippedFrom string) ([]find, error) {
	rows, err := s.q.ListFailedEvents(ctx, store.ListFailedEventsParams{
		WebhookID:      s.hook.Webhook.ID,
		FromID:         webhook.AttemptID.Floor(s.retained(since)),
		After:          after,
		Before:         webhook.AttemptID.Ceiling(until),
		SkippedFrom:    skippedFrom,
		RunningReplays: s.runningReplays,
		MaxRows:        searchLimit,
	})
	if err != nil {
		return nil, fmt.Errorf("select failed events: %w", err)
	}
	return list.Map(rows, func(row store.ListFailedEventsRow) find { return find{row.ID, row.EventID, row.AttemptedAt} }), nil
}

// skipped finds the events that are recorded as skipped by a pause.
func (s search) skipped(ctx context.Context, after string) ([]find, error) {
	rows, err := s.q.ListSkippedEvents(ctx, store.ListSkippedEventsParams{
		WebhookID:      s.hook.Webhook.ID,
		After:          max(webhook.EventID.Floor(s.keptSince), after),
		RunningReplays: s.runningReplays,
		MaxRows:        searchLimit,
	})
	if err != nil {
		return nil, fmt.Errorf("select skipped events: %w", err)
	}
	return list.Map(rows, func(row store.ListSkippedEventsRow) find { return find{row.EventID, row.EventID, row.At} }), nil
}

// skippedUnrecorded finds the events that nodes of schema 2, which record no skips,
// published during the webhook's pauses.
func (s search) skippedUnrecorded(ctx context.Context, after string) (found []find, err error) {
	pauses, err := s.q.ListPauses(ctx, s.hook.Webhook.ID, s.keptSince)
	if err != nil {
		return nil, fmt.Errorf("list pauses: %w", err)
	}
	if since := s.hook.Lane.PausedAt; since != nil {
		pauses = append(pauses, store.ListPausesRow{Since: *since, Until: s.now})
	}
	for _, pause := range pauses {
		missed, err := s.neverAttempted(ctx, pause.Since, pause.Until, after, true)
		if found = append(found, missed...); err != nil || len(found) >= searchLimit {
			return found, err
		}
	}
	return found, nil
}

// neverAttempted finds the events of a period that the webhook would be sent today, but
// that have had no attempt and are not waiting for one.
func (s search) neverAttempted(ctx context.Context, since, until time.Time, after string, onlyUnrecorded bool) ([]find, error) {
	hook := s.hook.Webhook
	p := store.ListMissedEventsParams{
		OrganizationID: hook.OrganizationID,
		WebhookID:      hook.ID,
		After:          max(webhook.EventID.Floor(s.retained(since)), after),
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
				missed = append(missed, find{event.ID, event.ID, event.CreatedAt})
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
