package recovery

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A ReplayPreview says what a replay would cover.
type ReplayPreview struct {
	Count           int32
	Truncated       bool
	Paused          bool
	OldestAvailable time.Time
	QuotaRemaining  int32
}

// PreviewReplay says what [Recovery.RequestReplay] would cover, and changes nothing.
func (r *Recovery) PreviewReplay(ctx context.Context, req ReplayRequest) (preview ReplayPreview, err error) {
	now := r.now()
	replay, err := req.replay(now)
	if err != nil {
		return preview, err
	}
	leave, err := r.enterSearch(ctx, req.WebhookID)
	if err != nil {
		return preview, err
	}
	defer leave()
	err = r.db.Transact(ctx, func(q *store.Queries) error {
		s, err := newSearch(ctx, q, req.WebhookID, now)
		if err != nil {
			return err
		}
		selected, err := s.forReplay(ctx, replay)
		if err != nil {
			return err
		}
		preview = ReplayPreview{
			Count:           int32(len(selected.events)),
			Truncated:       selected.nextSince != nil,
			Paused:          s.hook.Lane.Status == webhook.Paused,
			OldestAvailable: s.keptSince,
		}
		preview.QuotaRemaining, err = quotaRemaining(ctx, q, s.org, now)
		return err
	})
	return preview, err
}

// enterSearch waits until the webhook's organization may search for events.
func (r *Recovery) enterSearch(ctx context.Context, webhookID string) (leave func(), err error) {
	org, err := r.db.GetWebhookOrganization(ctx, webhookID)
	if err != nil {
		return nil, store.OrNotFound(err, "webhook", webhookID)
	}
	return r.searches.enter(ctx, org.ID)
}
