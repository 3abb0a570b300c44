package recovery

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const day = 24 * time.Hour

// pinOrganization returns a webhook's organization, and keeps it from being deleted. The
// quota's foreign key would take that lock after the lane's, and deadlock with a deletion.
func pinOrganization(ctx context.Context, tx *queue.Tx, webhookID string) (store.Organization, error) {
	org, err := tx.GetWebhookOrganization(ctx, webhookID)
	if err != nil {
		return org, store.OrNotFound(err, "webhook", webhookID)
	}
	return org, tx.PinOrganization(ctx, org.ID) // If it is gone by now, so is the lane.
}

// spendQuota counts a replay. A refusal rolls the count back with the transaction.
func spendQuota(ctx context.Context, tx *queue.Tx, org store.Organization) error {
	today := tx.Now.Truncate(day)
	used, err := tx.SpendReplayQuota(ctx, org.ID, today)
	if err != nil || used <= org.DailyReplayQuota {
		return err
	}
	refusal := webhook.Errorf(webhook.ErrOverLimit,
		"organization %s has used its %d replays for today; ask again after midnight UTC, or resend single deliveries, which spends no quota",
		org.ID, org.DailyReplayQuota).Because(webhook.ReasonReplayQuotaExceeded)
	if org.DailyReplayQuota == 0 {
		refusal.Message = fmt.Sprintf("organization %s has a daily_replay_quota of 0; raise it, or resend single deliveries, which spends no quota", org.ID)
	}
	refusal.RetryAfter = today.Add(day).Sub(tx.Now)
	return refusal
}

func quotaRemaining(ctx context.Context, q *store.Queries, org store.Organization, now time.Time) (int32, error) {
	used, err := q.CountReplaysOnDay(ctx, org.ID, now.Truncate(day))
	if err != nil {
		return 0, fmt.Errorf("count today's replays: %w", err)
	}
	return max(org.DailyReplayQuota-used, 0), nil
}
