package bench

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/redial-webhooks/redial/internal/testenv"
)

type emptyJob struct{}

func (emptyJob) Kind() string { return "empty" }

// baseline returns how many empty jobs a second River alone inserts in batches and runs.
// It shares the machine with nothing, so it is what a job for each delivery could reach.
func baseline(b *testing.B) float64 {
	b.Helper()
	pool, err := pgxpool.New(b.Context(), testenv.NewPostgres(b).URL)
	must(b, err)
	defer pool.Close()
	driver, quiet := riverpgxv5.New(pool), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	must(b, err)
	_, err = migrator.Migrate(b.Context(), rivermigrate.DirectionUp, nil)
	must(b, err)

	var unworked sync.WaitGroup
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emptyJob]) error {
		unworked.Done()
		return nil
	}))
	client, err := river.NewClient(driver, &river.Config{
		Logger:            quiet,
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}},
		FetchCooldown:     2 * time.Millisecond,
		FetchPollInterval: 20 * time.Millisecond,
	})
	must(b, err)
	must(b, client.Start(b.Context()))
	defer func() { must(b, client.Stop(b.Context())) }()

	const perBatch = 1000
	batch := slices.Repeat([]river.InsertManyParams{{Args: emptyJob{}}}, perBatch)
	jobs := max(scaled(50_000)/perBatch, 1) * perBatch
	return median(runs, func() float64 {
		unworked.Add(jobs)
		return float64(jobs) / timed(func() {
			for range jobs / perBatch {
				_, err := client.InsertManyFast(b.Context(), batch)
				must(b, err)
			}
			unworked.Wait()
			testenv.Eventually(b, "River to record the jobs as completed", func() (done bool) {
				must(b, pool.QueryRow(b.Context(), `SELECT NOT EXISTS (SELECT FROM river_job WHERE state = 'running')`).Scan(&done))
				return done
			})
		}).Seconds()
	})
}
