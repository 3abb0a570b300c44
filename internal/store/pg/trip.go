package pg

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A Trip sends several statements in one round trip. They run in the order in which they
// were added, and each sees the database as it is when its own turn comes.
//
// The statements are the usual ones that sqlc generates, made on the trip:
//
//	q := store.New(trip)
//	hook := pg.Ask(trip, q.GetWebhook, id)
//	err := trip.Send(ctx) // Now hook.Value holds the row.
//
// A generated method expects its answer at once. So each runs as a coroutine, which the
// trip suspends between the method's query and the answer.
type Trip struct {
	to         BatchSender
	statements []func(context.Context) error

	// These are set only during Send.
	batch   pgx.Batch
	suspend func() // Suspends the statement that is running.
	results pgx.BatchResults
}

// A BatchSender is a pool, a connection or a transaction.
type BatchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// NewTrip returns an empty trip. After each Send it is empty again.
func NewTrip(to BatchSender) *Trip { return &Trip{to: to} }

// An Answer is the result of a statement. Its Value is zero until the trip has been sent.
type Answer[T any] struct{ Value T }

// Ask adds a statement that has a result.
func Ask[Params, T any](t *Trip, statement func(context.Context, Params) (T, error), params Params) *Answer[T] {
	answer := new(Answer[T])
	t.Do(func(ctx context.Context) (err error) {
		answer.Value, err = statement(ctx, params)
		return err
	})
	return answer
}

// Tell adds a statement that has no result.
func Tell[Params any](t *Trip, statement func(context.Context, Params) error, params Params) {
	t.Do(func(ctx context.Context) error { return statement(ctx, params) })
}

// Do adds a statement that has neither parameters nor a result.
func (t *Trip) Do(statement func(context.Context) error) {
	t.statements = append(t.statements, statement)
}

// Send makes the round trip, unless the trip is empty. After a statement fails, PostgreSQL skips the rest.
func (t *Trip) Send(ctx context.Context) error {
	if len(t.statements) == 0 {
		return nil
	}
	defer func() { *t = Trip{to: t.to} }()
	resumes := make([]func() (error, bool), len(t.statements))
	for i, statement := range t.statements {
		resume, stop := iter.Pull(func(yield func(error) bool) {
			t.suspend = func() { yield(nil) }
			yield(statement(ctx))
		})
		defer stop()
		_, _ = resume() // It runs as far as its query.
		resumes[i] = resume
	}

	t.results = t.to.SendBatch(ctx, &t.batch)
	for i, resume := range resumes {
		if err, _ := resume(); err != nil {
			_ = t.results.Close() // It would repeat the error.
			return fmt.Errorf("%s: %w", statementName(t.batch.QueuedQueries[i].SQL), err)
		}
	}
	return t.results.Close()
}

// statementName returns the name in the comment with which sqlc begins each statement.
func statementName(sql string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(sql, "-- name: "), " ")
	return name
}

// await puts a query in the batch, and returns once the query's result is the next to be read.
func (t *Trip) await(sql string, args []any) pgx.BatchResults {
	t.batch.Queue(sql, args...)
	t.suspend()
	return t.results
}

// Exec is for generated code.
func (t *Trip) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return t.await(sql, args).Exec()
}

// Query is for generated code.
func (t *Trip) Query(_ context.Context, sql string, args ...any) (pgx.Rows, error) {
	return t.await(sql, args).Query()
}

// QueryRow is for generated code.
func (t *Trip) QueryRow(_ context.Context, sql string, args ...any) pgx.Row {
	return t.await(sql, args).QueryRow()
}
