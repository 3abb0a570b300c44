package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

// A Page is a query for one page of a long walk, with its parameters.
type Page[Row any] func(context.Context, *Queries) ([]Row, error)

// PageOf returns the page that a query reads, given as in (*Queries).ListAttempts.
func PageOf[Params, Row any](query func(*Queries, context.Context, Params) ([]Row, error), p Params) Page[Row] {
	return func(ctx context.Context, q *Queries) ([]Row, error) { return query(q, ctx, p) }
}

// ReadPage is [ReadPages] for one page.
func ReadPage[Params, Row any](ctx context.Context, db *DB, query func(*Queries, context.Context, Params) ([]Row, error), p Params) ([]Row, error) {
	return ReadPages(ctx, db, PageOf(query, p))
}

// ReadPages returns the rows of all the pages, which it reads after [Queries.ReadInIndexOrder]
// and in one round trip. They share a snapshot, so a row that moves between tables is in just one.
func ReadPages[Row any](ctx context.Context, db *DB, pages ...Page[Row]) (rows []Row, err error) {
	err = db.ReadSnapshot(ctx, db.General, func(tx pgx.Tx) error {
		trip := pg.NewTrip(tx)
		q := New(trip)
		trip.Do(q.ReadInIndexOrder)
		answers := list.Map(pages, func(page Page[Row]) *pg.Answer[[]Row] { return pg.Ask(trip, page, q) })
		err := trip.Send(ctx)
		for _, answer := range answers {
			rows = append(rows, answer.Value...)
		}
		return err
	})
	return rows, err
}
