package store

import (
	"context"
	"time"
)

// ForgetProblems removes the text of an organization's problems from the catalog, also of those
// that nodes have yet to save. It takes all of them, since a problem may be that of an event which
// was refused or has been swept, and which no erasure can name.
func (db *DB) ForgetProblems(ctx context.Context, organizationID string, now time.Time) error {
	if err := db.NoteErasure(ctx, now, organizationID); err != nil {
		return err
	}
	return db.Transact(ctx, func(q *Queries) error {
		if err := q.AwaitEventProblems(ctx); err != nil {
			return err
		}
		return q.BlankEventProblems(ctx, organizationID)
	})
}
