package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Stoppages returns the stoppage of each of the webhooks, by its id.
func (q *Queries) Stoppages(ctx context.Context, webhookIDs []string) (map[string]webhook.Stoppage, error) {
	rows, err := q.ListStoppages(ctx, webhookIDs)
	if err != nil {
		return nil, fmt.Errorf("look for holds and pauses: %w", err)
	}
	stoppages := make(map[string]webhook.Stoppage, len(rows))
	for _, row := range rows {
		s := webhook.Stoppage{Pause: webhook.AuditEntry{ID: row.EntryID, Actor: row.Actor, ByOperator: row.ByOperator}}
		if !row.HeldSince.IsZero() {
			s.HeldSince = &row.HeldSince
		}
		stoppages[row.WebhookID] = s
	}
	return stoppages, nil
}

// PastHolds returns a column of that name as the rest of Redial knows it.
func PastHolds(column pgtype.Multirange[pgtype.Range[pgtype.Timestamptz]]) webhook.PastHolds {
	return list.Map(column, func(r pgtype.Range[pgtype.Timestamptz]) webhook.PastHold {
		return webhook.PastHold{From: r.Lower.Time, Until: r.Upper.Time}
	})
}
