package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A selection is the events that a replay covers.
type selection struct {
	eventIDs  []string   // Oldest first.
	nextSince *time.Time // The time of the first event that did not fit, if there is one.

	organization store.Organization
	paused       bool
}

// selectEvents finds what a replay covers. Previews and replays both use it.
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
		types, prefixes := webhook.SplitSubscriptions(hook.Webhook.Events)
		missed, err := q.ListMissedEvents(ctx, store.ListMissedEventsParams{
			OrganizationID: org.ID,
			WebhookID:      replay.WebhookID,
			FromID:         webhook.EventID.Floor(since),
			Before:         webhook.EventID.Ceiling(replay.Until),
			Types:          types,
			Prefixes:       prefixes,
			RunningReplays: running,
			MaxRows:        webhook.MaxReplayEvents + 1,
		})
		if err != nil {
			return selection{}, fmt.Errorf("select missed events: %w", err)
		}
		for _, event := range missed {
			found = append(found, store.ListFailedEventsRow(event))
		}
		slices.SortStableFunc(found, func(a, b store.ListFailedEventsRow) int { return a.At.Compare(b.At) })
	}

	s := selection{organization: org, paused: hook.Lane.Status == webhook.Paused}
	if len(found) > webhook.MaxReplayEvents {
		found, s.nextSince = found[:webhook.MaxReplayEvents], &found[webhook.MaxReplayEvents].At
	}
	for _, event := range found {
		s.eventIDs = append(s.eventIDs, event.EventID)
	}
	return s, nil
}
