package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// initialWindow is how many requests a receiver gets at once until it has shown
// that it can take more. It is all that a receiver that hangs can hold.
const initialWindow = 4

// A Lane is a webhook's limits, counts and health, locked for the length of a [Tx].
type Lane struct {
	tx     *Tx
	locked store.Lane // As it was when it was locked.

	health      webhook.Health
	maxInFlight int32
	window      int32
	inFlight    int32
	waiting     int64
	pending     int64
	front       time.Time // No live delivery that waits fell due before this.
	bucket      policy.Bucket
	wakeAt      time.Time
	hour        webhook.Hour
}

func newLane(tx *Tx, row store.Lane) *Lane {
	return &Lane{
		tx:          tx,
		locked:      row,
		health:      row.Health(),
		maxInFlight: row.MaxInFlight,
		window:      row.WindowSize,
		inFlight:    row.InFlight,
		waiting:     row.Waiting,
		pending:     row.Pending,
		front:       row.Front,
		bucket:      policy.Bucket{Rate: row.RateLimit, Tokens: row.Tokens, At: store.Value(row.RefilledAt)},
		wakeAt:      store.Value(row.WakeAt),
		hour:        webhook.Hour{Start: store.Value(row.Hour), Delivered: row.HourDelivered, Failed: row.HourFailed, DurationMs: row.HourDurationMs},
	}
}

// OpenLane gives a new webhook its lane, and locks it.
func (tx *Tx) OpenLane(ctx context.Context, webhookID, organizationID string, maxInFlight int32) (*Lane, error) {
	err := tx.InsertLane(ctx, store.InsertLaneParams{
		WebhookID:      webhookID,
		OrganizationID: organizationID,
		MaxInFlight:    maxInFlight,
		WindowSize:     min(initialWindow, maxInFlight),
		CreatedAt:      tx.Now,
	})
	if err != nil {
		return nil, fmt.Errorf("insert lane: %w", err)
	}
	return tx.LockOne(ctx, webhookID)
}

// SetLimits sets the ceiling of the lane's window, and its rate limit.
func (l *Lane) SetLimits(maxInFlight int32, rate float64) {
	l.maxInFlight = maxInFlight
	l.window = min(max(l.window, initialWindow), maxInFlight)
	if rate != l.bucket.Rate {
		l.bucket, l.wakeAt = l.bucket.WithRate(rate, l.tx.Now), time.Time{}
	}
}

// Signal feeds the webhook's health machine. The notices that it raises become
// jobs in the same transaction, so each change is told once, and none is lost.
func (l *Lane) Signal(s policy.Signal) {
	health, changes := policy.Step(l.health, s, l.tx.Now)
	l.health = health
	for _, change := range changes {
		notice := jobargs.Notice{
			ID:             rand.Text(),
			OrganizationID: l.locked.OrganizationID,
			WebhookID:      l.locked.WebhookID,
			Change:         change,
		}
		// An event about the operator's failing webhook would be sent to that webhook.
		if notice.OrganizationID != webhook.Operator {
			l.tx.Enqueue(jobargs.Announce{Notice: notice})
		}
		if change.Kind != webhook.NoticeRecovered {
			l.tx.Enqueue(jobargs.Mail{Notice: notice})
		}
	}
}

func (l *Lane) paused() bool { return l.health.Status == webhook.Paused }

// count notes that n deliveries have entered a stage or, if n is negative, left it.
func (l *Lane) count(stage store.Stage, n int32) {
	switch stage {
	case store.Waiting:
		l.waiting += int64(n)
	case store.Admitted:
		l.inFlight += n
	case store.Blocked, store.Snoozed:
	case store.Finished:
		return
	}
	l.pending += int64(n)
}

// enter notes that a delivery, which is due at the given time, has entered a stage.
func (l *Lane) enter(stage store.Stage, due time.Time) {
	l.count(stage, 1)
	// Admission takes the longest due first, so those that it leaves are due no earlier.
	if stage == store.Admitted && due.After(l.front) || stage == store.Waiting && due.Before(l.front) {
		l.front = due
	}
}

// shift is [Lane.enter] for a delivery that has left another stage.
func (l *Lane) shift(from, to store.Stage, due time.Time) {
	l.count(from, -1)
	l.enter(to, due)
}

// tally counts an attempt in the totals of the hour in which it began.
func (l *Lane) tally(a webhook.Attempt) {
	hour := webhook.Hour{Start: a.AttemptedAt.Truncate(time.Hour)}
	if hour.Start.Equal(l.hour.Start) {
		l.hour.Count(a.Outcome)
		return
	}
	// The lane keeps the later of the two hours, and the other goes to the table.
	if hour.Count(a.Outcome); hour.Start.After(l.hour.Start) {
		l.hour, hour = hour, l.hour
	}
	if p := &l.tx.pastHours; !hour.Start.IsZero() {
		p.WebhookID = append(p.WebhookID, a.WebhookID)
		p.Start = append(p.Start, hour.Start)
		p.Delivered = append(p.Delivered, hour.Delivered)
		p.Failed = append(p.Failed, hour.Failed)
		p.DurationMs = append(p.DurationMs, hour.DurationMs)
	}
}

// adapt widens the window for a receiver that keeps up with a full one, and
// narrows it again for one that has stopped answering.
func (l *Lane) adapt(o webhook.Outcome) {
	wasFull := l.locked.InFlight >= l.locked.WindowSize
	switch {
	case o.Succeeded() && wasFull && l.window < l.maxInFlight:
		l.window++
	case o.ShouldNarrowWindow() && l.window > initialWindow:
		l.window--
	}
}

func (tx *Tx) saveLanes(ctx context.Context) error {
	if len(tx.lanes) == 0 {
		return nil
	}
	var p store.SaveLanesParams
	for id, l := range tx.lanes {
		h := l.health
		notices, err := json.Marshal(h.Notices)
		if err != nil {
			return err
		}
		p.WebhookID = append(p.WebhookID, id)
		p.MaxInFlight = append(p.MaxInFlight, l.maxInFlight)
		p.WindowSize = append(p.WindowSize, l.window)
		p.InFlight = append(p.InFlight, l.inFlight)
		p.Waiting = append(p.Waiting, l.waiting)
		p.Pending = append(p.Pending, l.pending)
		p.Front = append(p.Front, l.front)
		p.RateLimit = append(p.RateLimit, l.bucket.Rate)
		p.Tokens = append(p.Tokens, l.bucket.Tokens)
		p.RefilledAt = append(p.RefilledAt, l.bucket.At)
		p.WakeAt = append(p.WakeAt, l.wakeAt)
		p.Hour = append(p.Hour, l.hour.Start)
		p.HourDelivered = append(p.HourDelivered, l.hour.Delivered)
		p.HourFailed = append(p.HourFailed, l.hour.Failed)
		p.HourDurationMs = append(p.HourDurationMs, l.hour.DurationMs)
		p.Status = append(p.Status, string(h.Status))
		p.PauseReason = append(p.PauseReason, string(h.PauseReason))
		p.Epoch = append(p.Epoch, h.Epoch)
		p.LastSuccessAt = append(p.LastSuccessAt, h.LastSuccessAt)
		p.PausedAt = append(p.PausedAt, h.PausedAt)
		p.ResumedAt = append(p.ResumedAt, h.ResumedAt)
		p.FailingSince = append(p.FailingSince, h.Streak.Since)
		p.LastFailedAt = append(p.LastFailedAt, h.Streak.Latest)
		p.FailedDeliveries = append(p.FailedDeliveries, h.Streak.FailedDeliveries)
		p.LastFailure = append(p.LastFailure, string(h.Streak.Failure))
		p.LastStatusCode = append(p.LastStatusCode, h.Streak.StatusCode)
		p.Notices = append(p.Notices, notices)
	}
	if err := tx.SaveLanes(ctx, p); err != nil || len(tx.pastHours.Start) == 0 {
		return err
	}
	return tx.AddToHours(ctx, tx.pastHours)
}
