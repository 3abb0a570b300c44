package pg

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}

// LockTimedOut reports whether a statement gave up waiting for a lock.
func LockTimedOut(err error) bool { return hasCode(err, pgerrcode.LockNotAvailable) }

// Deadlocked reports whether PostgreSQL ended the transaction to let another go on.
func Deadlocked(err error) bool { return hasCode(err, pgerrcode.DeadlockDetected) }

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
