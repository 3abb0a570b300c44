package receiver

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"
)

const (
	idleDelay  = 200 * time.Millisecond
	errorDelay = time.Second

	// The try is committed before the work begins. An event that crashes the process then
	// waits its turn like any that failed, and is not the first to be taken on every restart.
	takeEvent = `
		UPDATE webhook_inbox
		SET tries = tries + 1, due_at = now() + make_interval(secs => least(2 ^ least(tries, 12), 3600))
		WHERE id = (
			SELECT id FROM webhook_inbox WHERE processed_at IS NULL AND due_at <= now()
			ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED
		)
		RETURNING id, type, body, test, tries`
	// The lock keeps other workers off for as long as the work takes, and ends with a crash.
	// Unlike an update, it does not delay the insert of a duplicate.
	lockEvent   = `SELECT id FROM webhook_inbox WHERE id = $1 AND tries = $2 AND processed_at IS NULL FOR UPDATE`
	finishEvent = `UPDATE webhook_inbox SET processed_at = clock_timestamp(), last_error = NULL WHERE id = $1`
	// The wait begins again, so that events which are slow to fail can't take up all of the time.
	failEvent = `
		UPDATE webhook_inbox
		SET last_error = $3, due_at = now() + make_interval(secs => least(2 ^ least(tries - 1, 12), 3600))
		WHERE id = $1 AND tries = $2 AND processed_at IS NULL`
)

// A WorkerConfig describes the slow part of receiving.
type WorkerConfig struct {
	// Process acts on an event. The transaction also marks the event as processed, so what
	// Process writes through it happens exactly once; anything else, at least once. It must
	// neither commit nor roll back. After an error or a panic the event is tried again.
	Process func(ctx context.Context, tx *sql.Tx, event Event) error
	// Timeout ends the context and the transaction of one try. The default is 5 minutes.
	Timeout time.Duration
	// Log is told of every failure. The default is [slog.Default].
	Log *slog.Logger
}

// Work processes events one at a time until the context ends, and outlasts a database
// outage. For more at a time, call it from several goroutines or processes: no two take
// the same event. An event that fails is tried again after a wait that doubles from a
// second to an hour, is never given up, and delays no other.
func (in *Inbox) Work(ctx context.Context, cfg WorkerConfig) {
	cfg.Timeout = cmp.Or(cfg.Timeout, 5*time.Minute)
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	for ctx.Err() == nil {
		var delay time.Duration
		switch worked, err := in.workOne(ctx, cfg); {
		case err != nil && ctx.Err() == nil:
			cfg.Log.ErrorContext(ctx, "could not use webhook_inbox", "error", err)
			delay = errorDelay
		case !worked:
			delay = idleDelay
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

// workOne tries the event that has been due the longest, and reports whether there was one.
func (in *Inbox) workOne(ctx context.Context, cfg WorkerConfig) (bool, error) {
	var event Event
	var try int
	err := in.db.QueryRowContext(ctx, takeEvent).Scan(&event.ID, &event.Type, &event.Body, &event.Test, &try)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	failure := in.try(ctx, cfg, event, try)
	if failure == nil || ctx.Err() != nil {
		return true, ctx.Err() // A try that a shutdown cuts short has not failed.
	}
	cfg.Log.ErrorContext(ctx, "could not process a webhook", "event_id", event.ID, "try", try, "error", failure)
	// The error may quote a payload, and PostgreSQL's text takes neither of these.
	text := strings.ToValidUTF8(strings.ReplaceAll(failure.Error(), "\x00", "\uFFFD"), "\uFFFD")
	_, err = in.db.ExecContext(ctx, failEvent, event.ID, try, text)
	return true, err
}

func (in *Inbox) try(ctx context.Context, cfg WorkerConfig, event Event, try int) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	tx, err := in.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.

	if err := tx.QueryRowContext(ctx, lockEvent, event.ID, try).Scan(&event.ID); errors.Is(err, sql.ErrNoRows) {
		return nil // This worker stalled after it took the event, and another has taken over.
	} else if err != nil {
		return err
	}
	if err := event.decode(event.Type == ""); err != nil {
		return err
	}
	if err := cfg.Process(ctx, tx, event); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, finishEvent, event.ID); err != nil {
		return err
	}
	return tx.Commit()
}
