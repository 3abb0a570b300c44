package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// The releases. Later versions must open the databases of each.
const (
	// FirstReleaseCommit wrote schema 2.
	FirstReleaseCommit = "15a1f2fdd2efcfa529b97eaf69f5711d791064c8"
	// ReleasedCommit is the last release, which wrote schema 18.
	ReleasedCommit = "480b5e99fc0d7c67d4ba7221e98b769b074c45f0"
)

// A Build is the path of a redial binary.
type Build string

// Binary returns the path of the real redial: the [Current] build, or the [Released] build
// if TEST_RELEASED is set. The variable shows whether a new test would have caught a fault.
func Binary(tb testing.TB) string {
	tb.Helper()
	if os.Getenv("TEST_RELEASED") != "" {
		return string(Released(tb))
	}
	return string(Current(tb))
}

// Current returns the build of the working tree, which the tests of all packages share.
func Current(tb testing.TB) Build {
	tb.Helper()
	build, err := current()
	if err != nil {
		tb.Fatal(err)
	}
	return build
}

// Released returns the build of [ReleasedCommit], which is made from Git's history and
// kept in .cache. Without the history, the test is skipped, or fails in CI.
func Released(tb testing.TB) Build {
	tb.Helper()
	return AtCommit(tb, ReleasedCommit)
}

// FirstRelease is [Released] for [FirstReleaseCommit].
func FirstRelease(tb testing.TB) Build {
	tb.Helper()
	return AtCommit(tb, FirstReleaseCommit)
}

// AtCommit is [Released] for any commit, tag or branch.
func AtCommit(tb testing.TB, ref string) Build {
	tb.Helper()
	Slow(tb)
	once, _ := pastBuilds.LoadOrStore(ref, sync.OnceValues(func() (Build, error) { return buildFromHistory(ref) }))
	build, err := once.(func() (Build, error))()
	if errors.Is(err, errNoHistory) && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return build
}

var errNoHistory = errors.New("an earlier binary is built from a full Git clone, and Git cannot read its commit here")

// pastBuilds holds, for each ref, a function that builds it once.
var pastBuilds sync.Map

var current = sync.OnceValues(func() (Build, error) {
	root, path, err := prepareBuild()
	if err != nil {
		return "", err
	}
	return Build(path), copyCurrent(root, path)
})

// copyCurrent brings the one binary that .cache keeps of the working tree up to date, and
// copies it to path. "go build" compares the binary's build id with the sources, and links
// again only if they differ.
func copyCurrent(root, path string) error {
	cache := filepath.Join(root, ".cache")
	if err := os.Mkdir(cache, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	kept := filepath.Join(cache, "redial-current")
	lock, err := os.OpenFile(kept+".lock", os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}

	// An interrupted build can leave half a binary with a valid build id, so the binary has
	// another name meanwhile. With os.Rename, "go test" would take the binary's changing
	// time for an input of the tests, and never use their cached results.
	building := kept + ".building"
	if err := os.Remove(building); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := syscall.Rename(kept, building); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("rename %s: %w", kept, err)
	}
	if err := compile(root, building); err != nil {
		return err
	}
	if err := syscall.Rename(building, kept); err != nil {
		return fmt.Errorf("rename %s: %w", building, err)
	}
	// Had this process written the copy, a program that another test starts could inherit
	// the open file, and running the copy would fail with "text file busy".
	_, err = runIn(root, "install", "-m", "755", kept, path)
	return err
}

func buildFromHistory(ref string) (Build, error) {
	root, path, err := prepareBuild()
	if err != nil {
		return "", err
	}
	commit, err := runIn(root, "git", "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNoHistory, err)
	}
	cached := filepath.Join(root, ".cache", "redial-"+commit)
	if _, err = os.Stat(cached); errors.Is(err, fs.ErrNotExist) {
		err = compileCommit(root, commit, cached)
	}
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(cached)
	if err != nil {
		return "", err
	}
	return Build(path), os.WriteFile(path, program, 0o755)
}

// prepareBuild returns the repository's root, and a temporary path for a binary. Every
// user can reach the path, because some tests run the binary as another user.
func prepareBuild() (root, path string, err error) {
	module, err := runIn(".", "go", "env", "GOMOD")
	if err != nil {
		return "", "", err
	}
	dir, err := os.MkdirTemp("", "redial-bin-")
	if err != nil {
		return "", "", err
	}
	onExit(func() error { return os.RemoveAll(dir) })
	return filepath.Dir(module), filepath.Join(dir, "redial"), os.Chmod(dir, 0o755)
}

func compileCommit(root, commit, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	source, err := os.MkdirTemp(filepath.Dir(path), "release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)
	if _, err := runIn(root, "git", "archive", "--output", filepath.Join(source, "source.tar"), commit); err != nil {
		return err
	}
	if _, err := runIn(source, "tar", "-xf", "source.tar", "--no-same-owner"); err != nil {
		return err
	}
	// The tests of several packages may build at once, so the binary appears in one step.
	built := filepath.Join(source, "redial")
	if err := compile(source, built); err != nil {
		return err
	}
	return os.Rename(built, path)
}

// compile builds with -trimpath, which lets both builds share their compiled dependencies.
func compile(source, path string) error {
	// A commit with no workspace of its own would find the checkout's, above .cache.
	workspace := filepath.Join(source, "go.work")
	if _, err := os.Stat(workspace); err != nil {
		workspace = "off"
	}
	_, err := runIn(source, "env", "CGO_ENABLED=0", "GOWORK="+workspace, "go", "build", "-trimpath", "-buildvcs=false", "-o", path, "./cmd/redial")
	return err
}

func runIn(dir, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
