// Package engine runs the life of a delivery: publishing queues it, admission gives
// it one of its webhook's slots and a job, the job makes an attempt, and a move
// records what came of that. Replays and resends only queue; from there on every
// delivery takes the same path.
//
// Decisions are the policy package's, and sending is the destination package's. Start at
// [Engine.Deliver], then read [Tx].
package engine

import (
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/group"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// groupLimit keeps a shared transaction, and so the wait for the next one, to some
// tens of milliseconds. It also sizes the batches of background work on a lane.
const groupLimit = 512

// Config holds what an [Engine] works with.
type Config struct {
	DB           *store.DB
	Jobs         *river.Client[pgx.Tx] // Used only to insert.
	Destinations *destination.Opener
	Log          *slog.Logger
	Tracer       trace.Tracer
	Now          func() time.Time // In UTC, and no finer than the microseconds that are stored.

	// These are called after each commit, and must not block.
	OnPublished func(events int)
	OnAttempt   func(webhook.Attempt, webhook.Decision)
}

// An Engine moves deliveries along. It is safe for concurrent use, and any number
// of them may share a database.
type Engine struct {
	cfg Config

	lookups group.Runner[*lookup]
	loads   group.Runner[*load]
	// Results share transactions with single events, whose deliveries can then take over
	// the jobs that the results set free. Batches are slow to insert, so they go apart.
	changes, batches group.Runner[change]
	bodies           largeBodies
	previews         *previewGate
}

// New returns an engine. It runs only while one of its methods does.
func New(cfg Config) *Engine {
	e := &Engine{cfg: cfg, bodies: largeBodies{}, previews: newPreviewGate()}
	e.lookups = group.Runner[*lookup]{Run: e.lookUpAll, Blameless: store.Unavailable, Limit: groupLimit}
	e.loads = group.Runner[*load]{Run: e.loadAll, Blameless: store.Unavailable, Limit: groupLimit}
	e.changes = group.Runner[change]{Run: e.commit, Blameless: store.Unavailable, Limit: groupLimit, Weigh: change.weight}
	e.batches = group.Runner[change]{Run: e.commit, Blameless: store.Unavailable, Limit: 4 * groupLimit, Weigh: change.weight}
	return e
}
