package recovery

import (
	"cmp"
	"context"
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
	// Its further replays take the events between these ids. Later ones are not its business.
	after, before store.ID
}

// Recover resumes a webhook, and starts one replay of all that it is owed. It does
// both or neither. A dry run only says what is owed.
func (r *Recovery) Recover(ctx context.Context, webhookID, requestID string, dryRun bool) (Owed, error) {
	return r.recoverOnce(ctx, &resumption{webhookID: webhookID, requestID: requestID}, dryRun)
}

func (r *Recovery) recoverOnce(ctx context.Context, res *resumption, dryRun bool) (owed Owed, err error) {
	leave, err := r.enterSearch(ctx, res.webhookID)
	if err != nil {
		return Owed{}, err
	}
	defer leave()
	if !dryRun {
		// What the pause has already made expire is owed, whenever the sweep last ran.
		if err := r.queue.Expire(ctx, res.webhookID); err != nil {
			return Owed{}, err
		}
	}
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

// selectOwed selects what the webhook is owed, beyond what earlier calls have selected.
func (res *resumption) selectOwed(ctx context.Context, tx *queue.Tx) (search, selection, error) {
	s, err := newSearch(ctx, tx.Queries, res.webhookID, tx.Now)
	if err != nil {
		return s, selection{}, err
	}
	found, err := s.owed(ctx, res.after, cmp.Or(res.before, store.MaxID))
	selected := selectOldest(found)
	if len(found) > 0 {
		// The pause goes on missing events until this transaction has its lock.
		res.after, res.before = selected.events[len(selected.events)-1].eventID, cmp.Or(res.before, store.Ceiling(tx.Now.Add(time.Minute)))
	}
	return s, selected, err
}

func (res *resumption) countOwed(ctx context.Context, tx *queue.Tx) (Owed, error) {
	_, selected, err := res.selectOwed(ctx, tx)
	if err != nil || len(selected.events) == 0 {
		return Owed{}, err
	}
	return Owed{Count: int32(len(selected.events)), Oldest: &selected.events[0].at, Truncated: selected.nextSince != nil}, nil
}

func (res *resumption) resumeAndReplay(ctx context.Context, tx *queue.Tx, org store.Organization) (Owed, error) {
	webhookID, requestID := res.webhookID, res.requestID
	if err := tx.LockReplaySelection(ctx, webhookID); err != nil {
		return Owed{}, err
	}
	// What is owed is written under the lane's lock and read under it, so the last events that
	// the pause missed are included.
	lane, err := tx.LockOne(ctx, webhookID)
	if err == nil && res.massID != "" {
		err = continueMass(ctx, tx, webhookID, res.pausedAt)
	}
	if err != nil {
		return Owed{}, err
	}
	if earlier, err := tx.GetReplayByRequest(ctx, webhookID, requestID); !store.NoRows(err) {
		if err == nil && !earlier.Recovery {
			err = refuseRequestID(requestID)
		}
		return owedBy(earlier), err
	}
	s, selected, err := res.selectOwed(ctx, tx)
	if err != nil {
		return Owed{}, err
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
		PausedAt:       res.pausedAt,
		Status:         webhook.ReplayDone,
		CreatedAt:      tx.Now,
	}
	additions, err := redeliveries(ctx, tx, lane.Number, row.ID, selected.events, s.hook.Webhook.Ordered)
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
		row.Since, row.NextSince = selected.events[0].at, selected.nextSince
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
