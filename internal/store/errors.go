package store

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// The constraints whose violation callers expect.
const (
	KnownPolicy = "known_policy"
	UniqueKey   = "events_by_key"
)

// Violates reports whether err is a violation of the named constraint.
func Violates(err error, constraint string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.ConstraintName == constraint && pgerrcode.IsIntegrityConstraintViolation(pgErr.Code)
}

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}

// LockTimedOut reports whether a statement gave up waiting for a lock.
func LockTimedOut(err error) bool { return hasCode(err, pgerrcode.LockNotAvailable) }

// Deadlocked reports whether PostgreSQL ended the transaction to let another go on.
func Deadlocked(err error) bool { return hasCode(err, pgerrcode.DeadlockDetected) }

// NoRows reports whether a query for one row found none.
func NoRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// OrNotFound turns a query's finding no row into the refusal that callers are shown.
func OrNotFound(err error, thing, id string) error {
	if NoRows(err) {
		return webhook.NotFound(thing, id)
	}
	return err
}

// CheckOrganization refuses the id of an organization that does not exist, so that a slip
// in a filter does not look like an empty list. An empty id, for all of them, passes.
func (q *Queries) CheckOrganization(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	_, err := q.GetOrganization(ctx, id)
	return OrNotFound(err, "organization", id)
}

// Unavailable reports whether err means that the database is away, as opposed to
// refusing what it was asked. The same work may succeed later.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgerrcode.IsConnectionException(pgErr.Code) ||
			pgerrcode.IsOperatorIntervention(pgErr.Code) ||
			pgerrcode.IsInsufficientResources(pgErr.Code) ||
			pgErr.Code == pgerrcode.IdleInTransactionSessionTimeout ||
			pgErr.Code == pgerrcode.ReadOnlySQLTransaction // A primary that has been demoted.
	}
	_, isNet := errors.AsType[net.Error](err)
	return isNet || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
