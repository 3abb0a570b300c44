package publish

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An organization's turn at the outbox is one commit. It has at least one event, and takes no
// further one once it has reached any of these.
const (
	turnRows    = 512
	turnBytes   = 512 << 10
	turnWeight  = 1024
	turnRouting = 50 * time.Millisecond
)

// publishFromOutbox publishes a turn's worth of an organization's events, and returns the id up
// to which the range is done.
func (p *Publisher) publishFromOutbox(ctx context.Context, organizationID string, ids idRange) (upTo int64, err error) {
	rows, err := store.New(p.db.Delivery).ListOutbox(ctx, store.ListOutboxParams{
		OrganizationID: organizationID, FirstID: ids.first, LastID: ids.last, MaxRows: turnRows, MaxBytes: turnBytes,
	})
	if err != nil || len(rows) == 0 {
		return ids.last, err
	}
	publications, err := p.routeOutbox(ctx, organizationID, rows)
	if err != nil {
		return 0, fmt.Errorf("find subscribers: %w", err)
	}
	answers, err := p.committer.Publish(ctx, publications...)
	if err != nil {
		return 0, fmt.Errorf("commit events: %w", err)
	}
	for i, a := range answers {
		p.problems.note(publications[i], a)
		// It passed the function's checks, so its organization or its key has changed since.
		if a.Refusal != nil {
			p.log.ErrorContext(ctx, "refused an event from redial.publish", "organization_id", organizationID, "type", rows[i].Type, "error", a.Refusal)
		}
	}
	return rows[len(publications)-1].ID, nil
}

// routeOutbox routes as many of the rows as fit in a turn.
func (p *Publisher) routeOutbox(ctx context.Context, organizationID string, rows []store.Outbox) ([]*queue.Publication, error) {
	directories, _, err := p.router.directories(ctx, []string{organizationID}, false)
	if err != nil {
		return nil, err
	}
	var publications []*queue.Publication
	began, weight := time.Now(), 0
	for _, row := range rows {
		routed, err := p.router.routeBy(ctx, directories, submission{events: []webhook.Event{row.Domain()}, outboxID: row.ID})
		if err != nil {
			return nil, err
		}
		_, ownWeight := routed.Cost()
		publications, weight = append(publications, routed), weight+ownWeight
		if weight >= turnWeight || time.Since(began) > turnRouting {
			break
		}
	}
	return publications, nil
}
