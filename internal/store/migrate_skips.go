package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/redial-webhooks/redial/internal/expression/filter"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// inferredSkips is migration 21. Nodes of schema 2 did not record which events a pause had
// missed, so it infers them from the times of the pauses, and from what each webhook asks
// for today. It is in Go because filters are CEL. Its SQL is written against schema 20, of
// which sqlc knows nothing.
func inferredSkips() *goose.Migration {
	m := goose.NewGoMigration(21, &goose.GoFunc{RunTx: inferSkips}, nil)
	m.Source = "0021_inferred_skips.go"
	return m
}

const (
	declarePauses = `
		DECLARE pauses NO SCROLL CURSOR FOR
		SELECT w.id, w.organization_id, w.filter, p.since, p.until
		FROM (
			SELECT webhook_id, since, until FROM redial.pauses
			UNION ALL
			SELECT webhook_id, paused_at, NULL FROM redial.lanes WHERE paused_at IS NOT NULL
		) p
		JOIN redial.webhooks w ON w.id = p.webhook_id`

	// An event that only a replay has queued is still missed, since the replay may be cancelled.
	listUnsentEvents = `
		SELECT e.id, e.type, CASE WHEN w.filter <> '' THEN e.data END
		FROM redial.webhooks w, LATERAL (
			SELECT e.id, e.type, e.data FROM redial.events e
			WHERE e.organization_id = w.organization_id AND e.id > $2 AND e.id < $3 AND NOT e.skips_recorded AND NOT e.withdrawn
			  AND EXISTS (SELECT FROM unnest(w.events) s WHERE e.type = s OR right(s, 1) = '*' AND starts_with(e.type, left(s, -1)))
			  AND NOT EXISTS (
				SELECT FROM redial.deliveries d
				WHERE d.event_id = e.id AND d.webhook_id = w.id AND (d.attempt_count > 0 OR d.status = 'pending' AND d.trigger = 'publish')
				OFFSET 0
			  )
			ORDER BY e.id
			LIMIT $4
		) e
		WHERE w.id = $1
		ORDER BY e.id`

	insertSkips = `
		INSERT INTO redial.skips (event_id, webhook_id, reason, outstanding)
		SELECT unnest($2::text[]), $1, 'paused', true
		ON CONFLICT DO NOTHING`
)

// An oldPause is a period for which a webhook was paused.
type oldPause struct {
	webhookID, organizationID, filter string
	since                             time.Time
	until                             *time.Time // Nil if the webhook is still paused.
}

func inferSkips(ctx context.Context, tx *sql.Tx) error {
	// Without statistics, the planner would sort the rest of a pause for each page.
	if _, err := tx.ExecContext(ctx, `SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off`); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, declarePauses); err != nil {
		return fmt.Errorf("list pauses: %w", err)
	}
	for {
		var p oldPause
		err := tx.QueryRowContext(ctx, `FETCH pauses`).Scan(&p.webhookID, &p.organizationID, &p.filter, &p.since, &p.until)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read a pause: %w", err)
		}
		if err := p.recordSkips(ctx, tx); err != nil {
			return fmt.Errorf("find what a pause of webhook %s missed: %w", p.webhookID, err)
		}
	}
}

func (p oldPause) recordSkips(ctx context.Context, tx *sql.Tx) error {
	after := webhook.EventID.Floor(p.since)
	for {
		missed, last, err := p.readPage(ctx, tx, after)
		if err != nil || last == "" {
			return err
		}
		if _, err := tx.ExecContext(ctx, insertSkips, p.webhookID, missed); err != nil {
			return err
		}
		after = last
	}
}

// readPage returns the events of a page that pass the filter, and the id of the page's last
// event. That id is empty if no event is left.
func (p oldPause) readPage(ctx context.Context, tx *sql.Tx, after string) (missed []string, last string, err error) {
	const pageSize = 1000 // Rows are read one at a time, so only their ids add up.
	before := MaxID.As(webhook.EventID)
	if p.until != nil {
		before = webhook.EventID.Ceiling(*p.until)
	}
	rows, err := tx.QueryContext(ctx, listUnsentEvents, p.webhookID, after, before, pageSize)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	for rows.Next() {
		subject := filter.Subject{OrganizationID: p.organizationID}
		if err := rows.Scan(&last, &subject.Type, &subject.Data); err != nil {
			return nil, "", err
		}
		if filter.Passes(p.filter, &subject) {
			missed = append(missed, last)
		}
		subject.Close()
	}
	return missed, last, rows.Err()
}
