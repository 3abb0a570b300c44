package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// probed times a load, under the probes that the flags ask for.
func (r *rig) probed(name string, load func()) time.Duration {
	if *statementsFlag && r.version == current {
		execute(r.b, r.db, `CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()`)
		defer r.printStatements(name)
	}
	if *profileFlag && r.version == current {
		defer r.startProfile(name)()
	}
	return timed(load)
}

// costliestStatements returns a line of text for each statement, under sqlc's name if it has one.
const costliestStatements = `
	SELECT format('%-44s %8s %9s %8s %10s %9s %9s %8s', name, calls, round(ms), round(ms / calls, 3), buffers, round(buffers / calls), rows, round(wal / 1024))
	FROM (
		SELECT coalesce(substring(query FROM '-- name: (\w+)'), left(regexp_replace(query, '\s+', ' ', 'g'), 44)) AS name,
		       sum(calls) AS calls, sum(total_exec_time)::numeric AS ms, sum(shared_blks_hit + shared_blks_read) AS buffers,
		       sum(rows) AS rows, sum(wal_bytes) AS wal
		FROM pg_stat_statements WHERE calls > 0 GROUP BY 1
	) totals
	ORDER BY ms DESC LIMIT 20`

func (r *rig) printStatements(name string) {
	rows, _ := r.db.Query(r.b.Context(), costliestStatements) // The rows carry any error.
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(r.b, err)
	fmt.Printf("\n%-44s %8s %9s %8s %10s %9s %9s %8s\n", "STATEMENTS OF "+name, "CALLS", "MS", "MS/CALL", "BUFFERS", "BUF/CALL", "ROWS", "WAL KiB")
	fmt.Println(strings.Join(lines, "\n"))
}

// startProfile profiles the node until stop is called. The node must be told a profile's
// length beforehand, so profiles of one second are taken in a row and then merged.
func (r *rig) startProfile(name string) (stop func()) {
	url := r.node.WaitForOutput(`msg="exporting metrics" url=(\S+)/metrics`)[1] + "/debug/pprof/profile?seconds=1"
	dir := r.b.TempDir()
	ctx, cancel := context.WithCancel(r.b.Context())
	var (
		parts    []string
		profiler errgroup.Group
	)
	profiler.Go(func() error {
		for len(parts) == 0 || ctx.Err() == nil {
			part := filepath.Join(dir, fmt.Sprint(len(parts), ".pprof"))
			if err := download(url, part); err != nil {
				return err
			}
			parts = append(parts, part)
		}
		return nil
	})
	return func() {
		cancel()
		must(r.b, profiler.Wait())
		merged := testenv.Run(r.b, exec.Command("go", append([]string{"tool", "pprof", "-proto"}, parts...)...))
		must(r.b, writeOutput(name+".pprof", merged))
		fmt.Println("The profile is", filepath.Join(*outFlag, name+".pprof"))
	}
}

func download(url, path string) error {
	res, err := http.Get(url)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	content, err := io.ReadAll(res.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
