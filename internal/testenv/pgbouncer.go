package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PgBouncer puts a real PgBouncer in front of a database or a [Relay], in transaction mode
// and with few connections to share, and returns its URL.
func PgBouncer(tb testing.TB, databaseURL string, connections int) string {
	tb.Helper()
	program := Program(tb, "pgbouncer", "/usr/sbin/pgbouncer")
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	server, err := pgx.ParseConfig(databaseURL)
	must(err)
	dir, err := os.MkdirTemp("/tmp", "redial-pgbouncer-") // A socket's path must be short.
	must(err)
	tb.Cleanup(func() { os.RemoveAll(dir) })

	config := filepath.Join(dir, "pgbouncer.ini")
	must(os.WriteFile(config, fmt.Appendf(nil, `[databases]
pooled = host=%s port=%d dbname=%s user=%s

[pgbouncer]
unix_socket_dir = %s
auth_type = any
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_round_robin = 1
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`, server.Host, server.Port, server.Database, server.User, dir, connections), 0o644))

	cmd := exec.Command(program, config)
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root.
		const nobody = 65534
		owner := &syscall.Stat_t{Uid: nobody, Gid: nobody}
		if filepath.IsAbs(server.Host) { // Only PostgreSQL's own user can reach its socket.
			sockets, err := os.Stat(server.Host)
			must(err)
			owner = sockets.Sys().(*syscall.Stat_t)
		}
		must(os.Chown(dir, int(owner.Uid), int(owner.Gid)))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
	}
	Start(tb, cmd).WaitForOutput("process up")
	return "postgres:///pooled?port=6432&user=" + server.User + "&host=" + dir
}
