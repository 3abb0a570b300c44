package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/redial-webhooks/redial/internal/history/traffic"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
)

// The sizes of the batches in which rows are deleted. None of them locks a lane.
const (
	organizationBatch = 200
	rowBatch          = 5000
	eventBatch        = 500 // Each takes its deliveries with it.
)

// Sweep deletes what had left retention when it began. A part that fails stops no other.
func (h *History) Sweep(ctx context.Context) error {
	now := h.now()
	tokens := inBatches(func() (bool, error) {
		deleted, err := h.db.SweepTokens(ctx, now, rowBatch)
		return deleted > 0, err
	})
	errs := []error{sweeping("portal tokens", tokens), sweeping("the audit log", h.sweepAuditEntries(ctx)), traffic.Sweep(ctx, h.db, now)}
	for before := int64(math.MaxInt64); ctx.Err() == nil; {
		organizations, err := h.db.ListOrganizations(ctx, before, organizationBatch)
		if err != nil || len(organizations) == 0 {
			return errors.Join(append(errs, err)...)
		}
		s := sweep{h.db, h.onExpired, now, before}
		errs = append(errs, s.run(ctx, organizations))
		before = organizations[len(organizations)-1].Position
	}
	return ctx.Err()
}

func sweeping(what string, err error) error {
	if err != nil {
		return fmt.Errorf("sweep %s: %w", what, err)
	}
	return nil
}

// A sweep works on one page of organizations.
type sweep struct {
	db        *store.DB
	onExpired func(count int64)
	now       time.Time
	before    int64 // The position below which the page begins.
}

func (s sweep) run(ctx context.Context, organizations []store.Organization) error {
	ids := list.Map(organizations, idOf)
	// Attempts go before their events, so that none is ever left without one.
	log := sweeping("attempts", s.inBatches(ctx, s.sweepFailedAttempts))
	if log == nil {
		log = sweeping("events", s.sweepEvents(ctx, organizations))
	}
	return errors.Join(
		log,
		sweeping("replays", s.db.SweepReplays(ctx, ids, s.now)),
		sweeping("the history of subscriptions", s.db.SweepSubscriptionHistory(ctx, ids, s.now)),
		sweeping("totals", s.inBatches(ctx, s.sweepHours)),
	)
}

// inBatches calls deleteBatch for as long as there may be more. It reads the organizations for
// every batch, so that a longer retention takes effect at once.
func (s sweep) inBatches(ctx context.Context, deleteBatch func(context.Context, []store.Organization) (more bool, err error)) error {
	return inBatches(func() (bool, error) {
		organizations, err := s.db.ListOrganizations(ctx, s.before, organizationBatch)
		if err != nil {
			return false, err
		}
		return deleteBatch(ctx, organizations)
	})
}

func (s sweep) sweepFailedAttempts(ctx context.Context, organizations []store.Organization) (more bool, err error) {
	deleted, err := s.db.SweepFailedAttempts(ctx, store.SweepFailedAttemptsParams{
		OrganizationID: list.Map(organizations, idOf),
		Before:         list.Map(organizations, func(org store.Organization) store.ID { return store.Floor(s.now.Add(-org.Retention)) }),
		MaxRows:        rowBatch,
	})
	return deleted == rowBatch, err
}

func (s sweep) sweepHours(ctx context.Context, organizations []store.Organization) (more bool, err error) {
	deleted, err := s.db.SweepHours(ctx, store.SweepHoursParams{
		OrganizationID: list.Map(organizations, idOf),
		KeptSince:      list.Map(organizations, func(org store.Organization) time.Time { return s.now.Add(-org.Retention) }),
		MaxRows:        rowBatch,
	})
	return deleted == rowBatch, err
}

func idOf(org store.Organization) string { return org.ID }
