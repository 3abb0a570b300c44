package testenv

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Slow skips the test under "go test -short". The helpers that start a browser, moto, a
// tool from npm, a replica or an earlier release call it themselves.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short")
	}
}

// NodeTool returns the path of a program that "npm ci" installs in the repository, as
// "make test" has it do. Without it the test is skipped, or fails in CI.
func NodeTool(tb testing.TB, name string) string {
	tb.Helper()
	Slow(tb)
	root := filepath.Dir(strings.TrimSpace(Run(tb, exec.Command("go", "env", "GOMOD"))))
	return Program(tb, filepath.Join(root, "node_modules", ".bin", name))
}

// Run runs a program that must succeed, and returns its standard output.
func Run(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// DependOn has "go test" run the test again, and not take its result from the cache, when
// these files or folders have changed. The cache knows only what the test's own process
// has looked at, and nothing of the programs that it starts.
func DependOn(tb testing.TB, paths ...string) {
	tb.Helper()
	for _, path := range paths {
		if err := filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			tb.Fatal(err)
		}
	}
}
