package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const mebibyte = 1 << 20

// A rig is a fresh PostgreSQL, a redial process and a receiver.
type rig struct {
	*testenv.API
	b           *testing.B
	databaseURL string
	node        *testenv.Process
	receiver    *receiver
	payloads    []string
}

func newRig(b *testing.B) *rig {
	b.Helper()
	r := &rig{b: b, databaseURL: testenv.NewPostgres(b).URL, receiver: newReceiver(b), payloads: payloads(b)}
	r.node, r.API = testenv.Serve(b, r.databaseURL)
	return r
}

// customers creates organizations with a webhook each, and returns their ids.
func (r *rig) customers(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint("customer-", i)
		r.CreateOrganization(ids[i])
		r.CreateWebhook(ids[i], r.receiver.url, signed)
	}
	return ids
}

func signed(req *redialv1.CreateWebhookRequest) { req.Secret = secret }

// memory returns the server's resident memory, now and at its highest, in MiB.
func (r *rig) memory() (now, peak float64) {
	process, err := procfs.NewProc(r.node.PID)
	must(r.b, err)
	status, err := process.NewStatus()
	must(r.b, err)
	return float64(status.VmRSS) / mebibyte, float64(status.VmHWM) / mebibyte
}

func (r *rig) peakMemory() float64 {
	_, peak := r.memory()
	return peak
}

// databaseSize returns the size of all tables and indexes, River's too, in MiB.
func (r *rig) databaseSize() float64 {
	return query[float64](r.b, r.databaseURL, `SELECT pg_database_size(current_database())::float8`) / mebibyte
}

// until waits for a condition in SQL, for as long as the benchmark may run.
func (r *rig) until(condition string) {
	for !query[bool](r.b, r.databaseURL, `SELECT `+condition) {
		time.Sleep(250 * time.Millisecond)
	}
}

func (r *rig) drain() { r.until(`sum(pending) = 0 FROM redial.lanes`) }

func query[T bool | float64](b *testing.B, databaseURL, sql string) (value T) {
	b.Helper()
	conn, err := pgx.Connect(b.Context(), databaseURL)
	must(b, err)
	defer conn.Close(b.Context())
	must(b, conn.QueryRow(b.Context(), sql).Scan(&value))
	return value
}
