package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// fenceWatch is the silence after which nodes take each other for dead. They beat twice a second.
	fenceWatch = 3 * time.Second
	fencePoll  = 250 * time.Millisecond
)

var errNodesRunning = errors.New("a node of an older release is running, and could not work with the new schema; " +
	"nothing was changed: stop every node, and then start this version or run `redial migrate` again")

// checkNodesStopped fails if any node writes a heartbeat while it watches. A heartbeat's age
// would not do: that of a node which has just stopped is as fresh as a live one's. The caller
// holds the migration lock, so no node can start afterwards.
//
// The queries are not sqlc's, since they must work on every earlier schema.
func checkNodesStopped(ctx context.Context, pool *pgxpool.Pool) error {
	var start time.Time
	if err := pool.QueryRow(ctx, `SELECT now()`).Scan(&start); err != nil {
		return fmt.Errorf("look for running nodes: %w", err)
	}
	for range fenceWatch / fencePoll {
		time.Sleep(fencePoll)
		var alive bool
		// A heartbeat from the future was written before the database's clock was set back.
		err := pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM redial.nodes WHERE seen_at BETWEEN $1 AND clock_timestamp())`, start).Scan(&alive)
		if err != nil {
			return fmt.Errorf("look for running nodes: %w", err)
		}
		if alive {
			return errNodesRunning
		}
	}
	return nil
}
