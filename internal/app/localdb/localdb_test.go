package localdb

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// dataDir returns a directory with these files, and an awkward name.
func dataDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "Ann's données")
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func tryStart(t *testing.T, cfg Config) (*Server, error) {
	cfg.Log = slog.New(slog.DiscardHandler)
	s, err := Start(t.Context(), cfg)
	if err == nil {
		t.Cleanup(func() { must(t, s.Stop()) })
	}
	return s, err
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := tryStart(t, Config{Dir: dir})
	must(t, err)
	return s
}

// query runs statements, and returns the first value that the last one gives.
func query(t *testing.T, s *Server, statements string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL("postgres"))
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), statements).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got error %v, want one that mentions %q", err, mention)
		}
	}
}

func TestDataOutlivesEveryWayOfEnding(t *testing.T) {
	t.Parallel()
	dir := dataDir(t, map[string]string{"postgres.unfinished": "", "postgres/PG_VERSION": "left by an interrupted first start"})
	s := start(t, dir)
	query(t, s, `CREATE TABLE notes (text text); SELECT 1`)

	for name, end := range map[string]func(){
		"a stop": func() { must(t, s.Stop()) },
		"a crash of PostgreSQL": func() {
			must(t, s.process.Signal(syscall.SIGKILL))
			<-s.Exited()
			must(t, s.Stop())
		},
		"a crash of Redial, which leaves PostgreSQL running": func() {
			must(t, s.cluster.close())
			s.cleanups = []func() error{s.cleanups[len(s.cleanups)-1]} // Only its socket is left to remove.
		},
	} {
		before := query(t, s, `INSERT INTO notes VALUES ('é'); SELECT count(*) FROM notes`)
		end()
		s = start(t, dir)
		if after := query(t, s, `SELECT count(*) FROM notes`); after != before {
			t.Errorf("after %s there are %s rows, want %s", name, after, before)
		}
	}

	_, err := tryStart(t, Config{Dir: dir})
	expectError(t, err, "another redial", "REDIAL_DATA_DIR")
	must(t, s.Stop())
	_, err = tryStart(t, Config{Dir: dir, Settings: map[string]string{"max_connections": "many"}})
	expectError(t, err, "postgres.log", "max_connections")
}

func TestAThrowawayServerIsPrivateAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	socketDir, err := os.Stat(s.socketDir)
	must(t, err)
	if addresses := query(t, s, `SHOW listen_addresses`); addresses != "" || socketDir.Mode().Perm() != 0o700 {
		t.Errorf("it listens on %q and in a directory of mode %v, want only a private socket", addresses, socketDir.Mode())
	}

	must(t, s.Stop())

	for _, path := range []string{s.socketDir, s.cluster.dataDir.Name()} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is left (error %v)", path, err)
		}
	}
}

func TestFilesThatCannotBeUsedAreLeftAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name    string
		number  int
		mention string
	}{
		{"postgres/notes.txt", 1, "holds no database"},
		{"postgres/PG_VERSION", 999, "written by PostgreSQL 999"},
	} {
		dir := dataDir(t, map[string]string{tc.name: strconv.Itoa(tc.number)})

		_, err := tryStart(t, Config{Dir: dir})

		expectError(t, err, tc.mention)
		if got := readNumber(filepath.Join(dir, tc.name)); got != tc.number {
			t.Errorf("%s now holds %d, want %d", tc.name, got, tc.number)
		}
	}
}
