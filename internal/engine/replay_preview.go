package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
)

// maxPreviews leaves most of the general pool to other calls, since a preview may scan for long.
const maxPreviews = 2

// A ReplayPreview says what a replay would cover.
type ReplayPreview struct {
	Count           int32
	Truncated       bool
	Paused          bool
	OldestAvailable time.Time
	QuotaRemaining  int32
}

// PreviewReplay says what [Engine.RequestReplay] would cover, and changes nothing.
func (e *Engine) PreviewReplay(ctx context.Context, r ReplayRequest) (ReplayPreview, error) {
	now := e.cfg.Now()
	replay, err := r.replay(now)
	if err != nil {
		return ReplayPreview{}, err
	}
	org, err := e.cfg.DB.GetWebhookOrganization(ctx, r.WebhookID)
	if err != nil {
		return ReplayPreview{}, store.OrNotFound(err, "webhook", r.WebhookID)
	}
	leave, err := e.previews.enter(ctx, org.ID)
	if err != nil {
		return ReplayPreview{}, err
	}
	defer leave()
	var s selection
	err = e.cfg.DB.Transact(ctx, func(q *store.Queries) (err error) {
		s, err = selectEvents(ctx, q, replay, now)
		return err
	})
	if err != nil {
		return ReplayPreview{}, err
	}
	used, err := e.cfg.DB.CountReplaysOnDay(ctx, org.ID, now.Truncate(day))
	if err != nil {
		return ReplayPreview{}, fmt.Errorf("count today's replays: %w", err)
	}
	return ReplayPreview{
		Count:           int32(len(s.eventIDs)),
		Truncated:       s.nextSince != nil,
		Paused:          s.paused,
		OldestAvailable: now.Add(-org.Retention),
		QuotaRemaining:  max(org.DailyReplayQuota-used, 0),
	}, nil
}

// A previewGate lets a node run [maxPreviews] previews at once, and one for each organization.
type previewGate struct {
	slots chan struct{}
	turns sync.Map // By organization, a channel that is closed when its preview ends.
}

func newPreviewGate() *previewGate {
	return &previewGate{slots: make(chan struct{}, maxPreviews)}
}

// enter waits for the organization's turn and only then for a slot, so that its other
// previews do not queue ahead of anyone else's.
func (g *previewGate) enter(ctx context.Context, organizationID string) (leave func(), err error) {
	turn := make(chan struct{})
	for {
		current, taken := g.turns.LoadOrStore(organizationID, turn)
		if !taken {
			break
		}
		select {
		case <-current.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	endTurn := func() {
		g.turns.Delete(organizationID)
		close(turn)
	}
	select {
	case g.slots <- struct{}{}:
		return func() { <-g.slots; endTurn() }, nil
	case <-ctx.Done():
		endTurn()
		return nil, ctx.Err()
	}
}
