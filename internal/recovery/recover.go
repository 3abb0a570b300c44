package recovery

import (
	"context"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Owed says what a recovery covers.
type Owed struct {
	Count          int32
	Oldest         *time.Time // When the oldest of the events was published; nil if there are none.
	Truncated      bool
	Replay         *webhook.Replay // Nil if none was started.
	QuotaRemaining int32
}

// A resumption is the recovery of one webhook.
type resumption struct {
	webhookID, requestID string

	// The rest is for a mass recovery, which may start several replays.
	massID   string
	pausedAt *time.Time // The pause that it is to end; nil once it has.
	began    time.Time  // When it selected its first replay. Later failures are not its business.
	// The keys that its searches have come to.
	failed, unrecorded, skipped string
}

// Recover resumes a webhook, and starts one replay of all that it is owed within retention:
// the events that have failed there, and the events that its pauses skipped. It does both
// or neither. A dry run only says what is owed.
func (r *Recovery) Recover(ctx context.Context, webhookID, requestID string, dryRun bool) (Owed, error) {
	return r.recoverOnce(ctx, &resumption{webhookID: webhookID, requestID: requestID}, dryRun)
}

func (r *Recovery) recoverOnce(ctx context.Context, res *resumption, dryRun bool) (owed Owed, err error) {
	leave, err := r.enterSearch(ctx, res.webhookID)
	if err != nil {
		return Owed{}, err
	}
	defer leave()
	err = r.queue.Transact(ctx, func(tx *queue.Tx) error {
		org, err := pinOrganization(ctx, tx, res.webhookID)
		if err != nil {
			return err
		}
		if dryRun {
			owed, err = res.countOwed(ctx, tx)
		} else {
			owed, err = res.resumeAndReplay(ctx, tx, org)
		}
		if err != nil {
			return err
		}
		owed.QuotaRemaining, err = quotaRemaining(ctx, tx.Queries, org, tx.Now)
		return err
	})
	return owed, err
}

// selectOwed selects what the webhook is owed, beyond what earlier calls have selected. No two
// of its searches find the same event. It calls beforeSkips once the slow part is done.
func (res *resumption) selectOwed(ctx context.Context, tx *queue.Tx, beforeSkips func() error) (selection, error) {
	s, err := newSearch(ctx, tx.Queries, res.webhookID, tx.Now)
	if err != nil {
		return selection{}, err
	}
	until := res.began
	if until.IsZero() {
		// The period has no real end, since another node's clock may be a little ahead.
		res.began, until = tx.Now, tx.Now.Add(day)
	}
	failed, err := s.failed(ctx, s.keptSince, until, res.failed, webhook.EventID.Floor(s.keptSince))
	if err != nil {
		return selection{}, err
	}
	unrecorded, err := s.skippedUnrecorded(ctx, res.unrecorded)
	if err != nil {
		return selection{}, err
	}
	if err := beforeSkips(); err != nil {
		return selection{}, err
	}
	skipped, err := s.skipped(ctx, res.skipped)
	selected := selectOldest(failed, unrecorded, skipped)
	for i, key := range []*string{&res.failed, &res.unrecorded, &res.skipped} {
		*key = max(*key, selected.lastKeys[i])
	}
	return selected, err
}

func (res *resumption) countOwed(ctx context.Context, tx *queue.Tx) (Owed, error) {
	selected, err := res.selectOwed(ctx, tx, func() error { return nil })
	if err != nil || len(selected.eventIDs) == 0 {
		return Owed{}, err
	}
	return Owed{Count: int32(len(selected.eventIDs)), Oldest: new(selected.oldest()), Truncated: selected.nextSince != nil}, nil
}

// oldest returns when the first of the events was published. There must be one.
func (s selection) oldest() time.Time { return webhook.EventID.Time(slices.Min(s.eventIDs)) }

func (res *resumption) resumeAndReplay(ctx context.Context, tx *queue.Tx, org store.Organization) (Owed, error) {
	webhookID, requestID := res.webhookID, res.requestID
	if err := tx.LockReplaySelection(ctx, webhookID); err != nil {
		return Owed{}, err
	}
	// Skips are written under the lane's lock and read under it, so the last ones before the
	// resume are included.
	var lane *queue.Lane
	selected, err := res.selectOwed(ctx, tx, func() (err error) {
		if lane, err = tx.LockOne(ctx, webhookID); err != nil || res.massID == "" {
			return err
		}
		return continueMass(ctx, tx, webhookID, res.pausedAt)
	})
	if err != nil {
		return Owed{}, err
	}
	if earlier, err := tx.GetReplayByRequest(ctx, webhookID, requestID); !store.NoRows(err) {
		if err == nil && !earlier.Recovery {
			err = refuseRequestID(requestID)
		}
		return owedBy(earlier), err
	}

	lane.Signal(policy.StatusWritten{Status: webhook.Active})
	row := store.InsertReplayParams{
		ID:             webhook.ReplayID.New(tx.Now),
		WebhookID:      webhookID,
		RequestID:      requestID,
		Since:          tx.Now,
		Until:          tx.Now,
		IncludeMissed:  true,
		Recovery:       true,
		MassRecoveryID: res.massID,
		Status:         webhook.ReplayDone,
		CreatedAt:      tx.Now,
	}
	additions, err := redeliveries(ctx, tx, webhookID, row.ID, selected.eventIDs)
	if err != nil {
		return Owed{}, err
	}
	change := audit.Change{WebhookID: webhookID, Count: len(additions)}
	if lane.WasPaused {
		change.Fields, change.Detail = []string{"status"}, audit.Resumed
	}
	switch err := audit.Log(ctx, tx.Queries, change); {
	case err != nil:
		return Owed{}, err
	case len(additions) > 0:
		if res.massID == "" {
			if err := spendQuota(ctx, tx, org); err != nil {
				return Owed{}, err
			}
		}
		tx.Add(additions...)
		row.Status, row.Selected = webhook.ReplayRunning, int32(len(additions))
		row.Since, row.NextSince = selected.oldest(), selected.nextSince
	case requestID == "":
		return Owed{}, nil
	}
	// With nothing owed the row is never listed. It keeps a late repeat from ending a later pause.
	replay, err := tx.InsertReplay(ctx, row)
	return owedBy(replay), err
}

func owedBy(r store.Replay) Owed {
	if r.Selected == 0 {
		return Owed{}
	}
	return Owed{Count: r.Selected, Oldest: &r.Since, Truncated: r.NextSince != nil, Replay: new(r.Domain())}
}
