package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// routing says what became of an event at each webhook that its organization had then. Three
// records make the answer: the history of subscriptions, the event's deliveries, and what the
// event's row says of channels, filters and pauses.
func (h *History) routing(ctx context.Context, organizationID string, event store.Event) (webhook.Routing, error) {
	webhooks, err := h.db.ListEventWebhooks(ctx, store.ListEventWebhooksParams{Subscriptions: webhook.SubscriptionsIn(organizationID, event.Type), EventID: event.ID, OrganizationID: organizationID})
	if err != nil {
		return webhook.Routing{}, fmt.Errorf("find the webhooks of event %s: %w", event.ID.As(webhook.EventID), err)
	}
	return explainRouting(event, webhooks), nil
}

func explainRouting(event store.Event, webhooks []store.ListEventWebhooksRow) webhook.Routing {
	r := webhook.Routing{Incomplete: event.RoutingVersion == nil}
	verdicts := webhook.Verdicts(event.FilterVerdicts).Unpack()
	for _, w := range webhooks {
		verdict := webhook.Verdict{Passed: true}
		if w.Subscribed && len(verdicts) > 0 {
			verdict, verdicts = verdicts[0], verdicts[1:]
		}
		skip := func(reason webhook.SkipReason, detail string) {
			r.Skipped = append(r.Skipped, webhook.Skip{WebhookID: w.WebhookID, Reason: reason, Detail: detail})
		}
		switch {
		case w.Queued:
			r.Queued = append(r.Queued, w.WebhookID)
		case !w.Subscribed:
			skip(webhook.SkipNotSubscribed, "the webhook did not subscribe to "+event.Type)
		case verdict.OwnHealth:
			skip(webhook.SkipOwnHealth, "the event is about the webhook itself")
		case verdict.OtherChannel:
			skip(webhook.SkipOtherChannel, "the event was in none of the webhook's channels")
		case event.Invalid:
			skip(webhook.SkipInvalid, cmp.Or(event.Problem, "the event did not fit the catalog"))
		case verdict.Error != "":
			skip(webhook.SkipFilterError, verdict.Error)
		case !verdict.Passed:
			skip(webhook.SkipFiltered, "the webhook's filter was false for this event")
		case slices.Contains(event.MissedBy, w.WebhookID):
			skip(webhook.SkipPaused, "the webhook was paused")
		case !r.Incomplete: // The delivery has been erased with its webhook.
			r.Queued = append(r.Queued, w.WebhookID)
		case !w.Deleted: // Of a deleted webhook, it is not even known whether there was a delivery.
			skip(webhook.SkipUnknown, "the event was published by an older version, which did not record the reason")
		}
	}
	return r
}
