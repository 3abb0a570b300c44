package receiver

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"time"
)

//go:embed inbox.sql
var inboxSchema string

const (
	storeEvent  = `INSERT INTO webhook_inbox (id, type, body, test) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING`
	pruneEvents = `DELETE FROM webhook_inbox WHERE processed_at < now() - make_interval(secs => $1)`
)

// An Inbox keeps events in the PostgreSQL table webhook_inbox until [Inbox.Work] has
// processed them, and afterwards to know their duplicates. It is safe for concurrent
// use, by any number of processes.
type Inbox struct {
	db *sql.DB
}

// NewInbox returns the inbox in a database's current schema. It runs no statement.
func NewInbox(db *sql.DB) *Inbox { return &Inbox{db: db} }

// Migrate creates the table unless it exists. Several processes may call it at once.
func (in *Inbox) Migrate(ctx context.Context) error {
	// Sent together, the statements run in one transaction.
	if _, err := in.db.ExecContext(ctx, inboxSchema); err != nil {
		return fmt.Errorf("create webhook_inbox: %w", err)
	}
	return nil
}

// Store commits an event that a handler has received, unless its id is already known.
func (in *Inbox) Store(ctx context.Context, event Event) error {
	if _, err := in.db.ExecContext(ctx, storeEvent, event.ID, event.Type, event.Body, event.Test); err != nil {
		return fmt.Errorf("store event %s: %w", event.ID, err)
	}
	return nil
}

// Prune deletes the events that were processed longer ago than age, and returns their
// number. One that is then sent again counts as new, so keep them for longer than the
// sender's owed_retention, which is 30 days by default.
func (in *Inbox) Prune(ctx context.Context, age time.Duration) (int64, error) {
	result, err := in.db.ExecContext(ctx, pruneEvents, age.Seconds())
	if err != nil {
		return 0, fmt.Errorf("prune webhook_inbox: %w", err)
	}
	return result.RowsAffected()
}
