package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var binary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "redial-bin-")
	if err != nil {
		return "", err
	}
	onExit(func() error { return os.RemoveAll(dir) })
	path := filepath.Join(dir, "redial")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/redial-webhooks/redial/cmd/redial").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build redial: %w\n%s", err, output)
	}
	return path, os.Chmod(dir, 0o755) // Some tests run it as another user.
})

// Binary returns the path of the real redial, built once for a package's tests.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := binary()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Command prepares a run of the real redial. Of Redial's variables it has only the given ones.
func Command(tb testing.TB, variables []string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Binary(tb), args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "REDIAL_") || strings.HasPrefix(v, "OTEL_") })
	cmd.Env = slices.Concat(inherited, variables)
	return cmd
}

// A Process is a program that runs beside the test, and is ended with it.
type Process struct {
	PID    int
	Output *Buffer // Its standard output and standard error.

	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts a program.
func Start(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{Output: newBuffer(tb, "the output of "+filepath.Base(cmd.Path)), tb: tb, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.Output, p.Output
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // Stop returns the exit code.
		close(p.exited)
	}()
	tb.Cleanup(func() { p.Stop(syscall.SIGTERM) })
	return p
}

// Serve runs "redial serve" on a database, with the keys and the allowed networks of an
// [Env] and any further variables. It returns once the node takes calls.
func Serve(tb testing.TB, databaseURL string, variables ...string) (*Process, *API) {
	tb.Helper()
	p := Start(tb, Command(tb, append([]string{
		"REDIAL_LISTEN=127.0.0.1:0",
		"REDIAL_DATABASE_URL=" + databaseURL,
		"REDIAL_ADMIN_KEY=" + AdminKey,
		"REDIAL_ENCRYPTION_KEY=" + EncryptionKey,
		"REDIAL_ALLOW_NETWORKS=127.0.0.0/8",
	}, variables...), "serve"))
	return p, NewAPI(tb, p.WaitForOutput(`msg=serving url=(\S+)`)[1], AdminKey)
}

// WaitForOutput waits until the output matches a pattern, and returns the submatches.
func (p *Process) WaitForOutput(pattern string) (match []string) {
	p.tb.Helper()
	compiled := regexp.MustCompile(pattern)
	Eventually(p.tb, "output like "+pattern, func() bool {
		exited := p.Exited()
		if match = compiled.FindStringSubmatch(p.Output.String()); match == nil && exited {
			p.tb.Fatalf("the program ended with no output like %s", pattern)
		}
		return match != nil
	})
	return match
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends the program a signal, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends a signal, waits for the program to end, and returns its exit code.
func (p *Process) Stop(signal syscall.Signal) int {
	p.tb.Helper()
	p.Signal(signal)
	defer p.Signal(syscall.SIGKILL) // If the wait fails.
	Eventually(p.tb, "the program to end", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}
