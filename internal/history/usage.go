package history

import (
	"context"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	day              = 24 * time.Hour
	usageRetention   = 400 * day
	usualUsageWindow = 30 * day // What a report covers if it is given no start.
)

// Usage is what one organization used in one UTC day.
type Usage store.ListUsageRow

// Key returns its place in a list, for [webhook.Page].
func (u Usage) Key() string { return u.Day.UTC().Format(time.DateOnly) + " " + u.OrganizationID }

// Usage lists the days that a window touches, oldest first, of one organization or of all.
func (h *History) Usage(ctx context.Context, organizationID string, window webhook.Period, page webhook.Page) ([]Usage, error) {
	since, until, err := window.Bounds(h.now(), usualUsageWindow)
	if err != nil {
		return nil, err
	}
	if err := h.db.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	p := store.ListUsageParams{OrganizationID: organizationID, AfterDay: h.firstUsageDay(), Until: until, MaxRows: page.Limit}
	if page.After != "" {
		date, id, _ := strings.Cut(page.After, " ")
		after, err := time.Parse(time.DateOnly, date)
		if err != nil {
			return nil, webhook.BadPageToken()
		}
		p.AfterDay, p.AfterID = after, id
	} else if since.After(p.AfterDay) {
		p.AfterDay = since.Truncate(day)
	}
	rows, err := h.db.ListUsage(ctx, p)
	return list.Map(rows, func(row store.ListUsageRow) Usage { return Usage(row) }), err
}

func (h *History) firstUsageDay() time.Time { return h.now().Add(-usageRetention).Truncate(day) }

// sweepUsage adds the commits' notes to their days, and deletes the days that are too old.
func (h *History) sweepUsage(ctx context.Context) error {
	if err := h.addUpUsage(ctx); err != nil {
		return err
	}
	return inBatches(func() (bool, error) {
		deleted, err := h.db.SweepUsage(ctx, h.firstUsageDay(), rowBatch)
		return deleted == rowBatch, err
	})
}

// addUpUsage stops at the first batch that is not full, since new notes never stop coming.
func (h *History) addUpUsage(ctx context.Context) error {
	return inBatches(func() (bool, error) {
		taken, err := h.db.AddUpUsageNotes(ctx, rowBatch)
		return taken == rowBatch, err
	})
}
