package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// fillRelease writes events of 1 KiB in the last release's schema, each with a delivery and an
// attempt. Of each 50 deliveries, one has failed and one waits for a retry.
const fillRelease = `
	CREATE TEMPORARY VIEW numbered AS
	SELECT n, '01' || upper(lpad(to_hex(n), 10, '0') || left(md5(n::text), 14)) AS id, w.id AS webhook_id, w.organization_id, w.url,
	       CASE n %% 50 WHEN 0 THEN 'failed' WHEN 1 THEN 'pending' ELSE 'delivered' END AS status
	FROM generate_series(1, %d) n
	JOIN (SELECT *, row_number() OVER () - 1 AS place FROM redial.webhooks) w ON w.place = n / 50 %% 10;

	INSERT INTO redial.events (id, organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key, trace_parent,
	                           created_at, kept_from, skips_recorded, routing_version)
	SELECT 'evt_' || id, organization_id, 'order.paid', now(), convert_to('{"note":"' || left(repeat(md5(id), 32), 1013) || '"}', 'UTF8'),
	       '{}', md5(id), '', '', now(), now(), true, 2
	FROM numbered;

	INSERT INTO redial.deliveries (id, webhook_id, event_id, event_type, trigger, replay_id, status, end_reason, stage, ordering_key, position,
	                               attempt_count, next_attempt_at, created_at, finished_at)
	SELECT 'dlv_' || id, webhook_id, 'evt_' || id, 'order.paid', 'publish', '', status, CASE status WHEN 'failed' THEN 'exhausted' ELSE '' END,
	       CASE status WHEN 'pending' THEN 'snoozed' ELSE 'finished' END, '', 0, 1,
	       CASE status WHEN 'pending' THEN now() + interval '1 day' END, now(), CASE WHEN status <> 'pending' THEN now() END
	FROM numbered;

	INSERT INTO redial.attempts (id, webhook_id, status, delivery_id, event_id, event_type, number, trigger, url, response_status_code,
	                             response_headers, response_body, duration_ms, failure_reason, error, attempted_at, outstanding, response_body_truncated)
	SELECT 'att_' || id, webhook_id, CASE status WHEN 'delivered' THEN status ELSE 'failed' END, 'dlv_' || id, 'evt_' || id, 'order.paid', 1, 'publish', url,
	       CASE status WHEN 'delivered' THEN 200 ELSE 503 END, '{"Content-Length":"2","Date":"Mon, 03 Mar 2031 09:00:00 GMT"}', 'ok', 20,
	       CASE status WHEN 'delivered' THEN '' ELSE 'status' END, '', now(), status <> 'delivered', false
	FROM numbered;

	DROP VIEW numbered`

// diskInUse is the size of the database, with its uncommitted tables, its temporary files and the WAL.
const diskInUse = `
	SELECT (pg_database_size(current_database())
	     + (SELECT coalesce(sum(size), 0) FROM pg_ls_tmpdir()) + (SELECT sum(size) FROM pg_ls_waldir()))::float8`

// BenchmarkMigration upgrades a database of the last release.
func BenchmarkMigration(b *testing.B) {
	r := &rig{turn: turn{current, 0}, b: b, build: testenv.Current(b), receiver: newReceiver(b), databaseURL: newDatabase(b)}
	r.db = connect(b, r.databaseURL)
	r.node, r.API = testenv.Released(b).Serve(b, r.databaseURL)
	r.customers()
	r.node.Stop(syscall.SIGTERM)
	events := millionOr(100_000)
	execute(b, r.db, fmt.Sprintf(fillRelease, events))
	execute(b, r.db, `VACUUM ANALYZE`)
	execute(b, r.db, `CHECKPOINT`)
	size, disk, cpu := r.databaseSize(), query[float64](b, r.db, diskInUse), r.cpuTimes()

	peak := disk
	var upgrade *testenv.Process
	took := timed(func() {
		upgrade = testenv.Start(b, r.build.Command([]string{"REDIAL_DATABASE_URL=" + r.databaseURL}, "migrate"))
		for !upgrade.Exited() {
			peak = max(peak, query[float64](b, r.db, diskInUse))
			time.Sleep(100 * time.Millisecond)
		}
	})
	output := upgrade.Output.String()
	b.Log(output)
	if !strings.Contains(output, "up to date") || query[int](b, r.db, `SELECT count(id) FROM redial.attempts`) != events {
		b.Fatal("the migration failed, or lost attempts")
	}

	label := english.Sprintf("Upgrading %d events", events)
	r.record(figure{histories, label, "s", atMost(180)}, took.Seconds())
	r.record(figure{histories, label + ": PostgreSQL's CPU", "s", target{}}, r.cpuTimes().postgres-cpu.postgres)
	r.record(figure{histories, label + ": the database before", "MiB", target{}}, size)
	r.record(figure{histories, label + ": the database after", "MiB", target{}}, r.databaseSize())
	r.record(figure{histories, label + ": spare disk at the peak, with WAL", "MiB", target{}}, (peak-disk)/mebibyte)
	must(b, writeReports())
}
