package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// errQueued stops a generated query once a [Trip] has noted its SQL and arguments.
var errQueued = errors.New("the query is queued for a later trip")

// A Trip sends several queries in one round trip. They run in the order in which they
// were added, and each sees the database as it is when its own turn comes.
//
// A Trip is a sqlc's DBTX, so the queries are the usual generated ones:
//
//	q := store.New(trip)
//	trip.Add(func() (err error) { row, err = q.GetWebhook(ctx, id); return err })
//	err := trip.Send(ctx)
type Trip struct {
	to      BatchSender
	batch   pgx.Batch
	steps   []func() error
	results pgx.BatchResults // Set only during Send.
}

// A BatchSender is a pool, a connection or a transaction.
type BatchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// NewTrip returns an empty trip. After each Send it is empty again.
func NewTrip(to BatchSender) *Trip { return &Trip{to: to} }

// Add queues a step, which must make exactly one query on the trip and do nothing else
// but keep the answer. The step is called now, to learn the query, and again by Send.
func (t *Trip) Add(step func() error) {
	_ = step() // It returns errQueued.
	t.steps = append(t.steps, step)
}

// Send makes the round trip. After a query fails, PostgreSQL skips the rest.
func (t *Trip) Send(ctx context.Context) error {
	if len(t.steps) == 0 {
		return nil
	}
	queries := t.batch.QueuedQueries
	t.results = t.to.SendBatch(ctx, &t.batch)
	defer func() { *t = Trip{to: t.to} }()
	for i, step := range t.steps {
		if err := step(); err != nil {
			_ = t.results.Close() // It would repeat the error.
			return fmt.Errorf("%s: %w", queryName(queries[i].SQL), err)
		}
	}
	return t.results.Close()
}

// queryName returns the name in the comment with which sqlc begins each query.
func queryName(sql string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(sql, "-- name: "), " ")
	return name
}

// Exec implements sqlc's DBTX.
func (t *Trip) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if t.results != nil {
		return t.results.Exec()
	}
	t.batch.Queue(sql, args...)
	return pgconn.CommandTag{}, errQueued
}

// Query implements sqlc's DBTX.
func (t *Trip) Query(_ context.Context, sql string, args ...any) (pgx.Rows, error) {
	if t.results != nil {
		return t.results.Query()
	}
	t.batch.Queue(sql, args...)
	return nil, errQueued
}

// QueryRow implements sqlc's DBTX.
func (t *Trip) QueryRow(_ context.Context, sql string, args ...any) pgx.Row {
	if t.results != nil {
		return t.results.QueryRow()
	}
	t.batch.Queue(sql, args...)
	return queuedRow{}
}

type queuedRow struct{}

func (queuedRow) Scan(...any) error { return errQueued }
