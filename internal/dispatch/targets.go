package dispatch

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/memory/cache"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/group"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const targetCacheBytes = 16 << 20

// A target is a webhook's settings as an attempt needs them, as of one revision of its
// organization's. It is shared, and never modified.
type target struct {
	*destination.Target
	revision int64
	policy   webhook.Policy

	held      bool // By the operator.
	pastHolds webhook.PastHolds
}

// attempted returns the signal to the webhook's health for an attempt that began in an epoch.
func (t *target) attempted(a webhook.Attempt, epoch int32) policy.Attempted {
	return policy.Attempted{Policy: t.policy, Holds: t.pastHolds, Attempt: a, Epoch: epoch}
}

// targets remembers targets. Each claim says which revision is current, so an edit holds
// on every node as soon as it is committed.
type targets struct {
	db           *store.DB
	destinations *destination.Opener
	remembered   *cache.Cache[*target]
	loads        group.Runner[string, *target]
}

func newTargets(db *store.DB, destinations *destination.Opener) *targets {
	t := &targets{db: db, destinations: destinations, remembered: cache.New[*target](targetCacheBytes)}
	t.loads = group.Runner[string, *target]{Run: t.loadAll, Blameless: pg.Unavailable, Limit: 512}
	return t
}

// at returns a webhook's target at a revision or a later one, or nil if the webhook is gone.
func (t *targets) at(ctx context.Context, webhookID string, revision int64) (*target, error) {
	if known := t.remembered.Get(webhookID); known != nil && known.revision == revision {
		return known, nil
	}
	return t.loads.Do(ctx, webhookID)
}

func (t *targets) loadAll(ctx context.Context, webhookIDs []string) ([]*target, error) {
	rows, err := store.New(t.db.Delivery).ListTargets(ctx, list.Distinct(webhookIDs))
	if err != nil {
		return nil, fmt.Errorf("load webhooks: %w", err)
	}
	loaded := make(map[string]*target, len(rows))
	for _, row := range rows {
		opened, err := t.destinations.Open(row.Webhook)
		if err != nil {
			return nil, err
		}
		loaded[row.Webhook.ID] = &target{opened, row.Revision, policy.Resolve(row.Policy.Name, row.Policy.Definition), row.Held, store.PastHolds(row.PastHolds)}
		t.remembered.Put(row.Webhook.ID, loaded[row.Webhook.ID], 1024+2*int(row.Size))
	}
	return list.Map(webhookIDs, func(id string) *target { return loaded[id] }), nil
}
