package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Command prepares a run of the real redial, as [Build.Command] does for [Binary].
func Command(tb testing.TB, variables []string, args ...string) *exec.Cmd {
	tb.Helper()
	return Build(Binary(tb)).Command(variables, args...)
}

// Command prepares a run of the build. Of Redial's variables, the run has only the given ones.
func (b Build) Command(variables []string, args ...string) *exec.Cmd {
	cmd := exec.Command(string(b), args...)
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
	watchForRepairs(tb, p.Output)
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

// Serve starts a node of the real redial, as [Build.Serve] does for [Binary].
func Serve(tb testing.TB, databaseURL string, variables ...string) (*Process, *API) {
	tb.Helper()
	return Build(Binary(tb)).Serve(tb, databaseURL, variables...)
}

// Serve runs "redial serve" on a database, with the keys and the allowed networks of an
// [Env] and any further variables. It returns once the node takes calls.
func (b Build) Serve(tb testing.TB, databaseURL string, variables ...string) (*Process, *API) {
	tb.Helper()
	p := Start(tb, b.Command(append([]string{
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
		match = compiled.FindStringSubmatch(p.Output.String())
		if match == nil && exited {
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
