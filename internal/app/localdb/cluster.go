package localdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A cluster is PostgreSQL's files within a data directory.
type cluster struct {
	// Both directories are locked. Only this process holds dataDir, so the lock on dataDir
	// says that a Redial is running. Every PostgreSQL process inherits files, so the lock
	// on files outlives a killed Redial for exactly as long as its database does.
	dataDir, files *os.File

	owner *syscall.Credential // Nil unless Redial is root, as which PostgreSQL will not run.
}

func openCluster(ctx context.Context, dir string) (*cluster, error) {
	c := new(cluster)
	if err := c.open(ctx, dir); err != nil {
		_ = c.close() // A directory that was never opened fails to close.
		return nil, err
	}
	return c, nil
}

func (c *cluster) open(ctx context.Context, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if c.dataDir, err = openDir(dir, 0o711); err != nil {
		return fmt.Errorf("%w; set REDIAL_DATA_DIR to a directory that this user can write", err)
	}
	if locked, err := tryLock(c.dataDir); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another redial is using %s; stop it, or set REDIAL_DATA_DIR to another directory", dir)
	}
	if c.files, err = openDir(filepath.Join(dir, "postgres"), 0o700); err != nil {
		return err
	}
	if err := c.evictOrphan(ctx); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return nil
	}
	if c.owner, err = chooseOwner(c.files); err != nil {
		return err
	}
	return c.give(c.files.Name())
}

func (c *cluster) close() error { return errors.Join(c.files.Close(), c.dataDir.Close()) }

func (c *cluster) path(name string) string { return filepath.Join(c.files.Name(), name) }

func (c *cluster) logPath() string { return filepath.Join(c.dataDir.Name(), "postgres.log") }

// evictOrphan stops the database of a Redial that was killed, if it is still running.
func (c *cluster) evictOrphan(ctx context.Context) error {
	pidFile := c.path("postmaster.pid")
	for asked := false; ; asked = true {
		if locked, err := tryLock(c.files); err != nil {
			return err
		} else if locked {
			break
		}
		if pid := readNumber(pidFile); pid > 0 && !asked {
			_ = syscall.Kill(pid, syscall.SIGINT) // The process may be gone by now.
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	// The id in a stale file may be another process's by now, and PostgreSQL would
	// then refuse to start.
	if err := os.Remove(pidFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// version returns the major version that wrote the files, or 0 if there are none yet.
func (c *cluster) version() int {
	if _, err := os.Stat(c.unfinishedPath()); err == nil {
		return 0
	}
	return readNumber(c.path("PG_VERSION"))
}

// unfinishedPath marks files that an interrupted initdb may have left half made.
func (c *cluster) unfinishedPath() string { return c.files.Name() + ".unfinished" }

// initialize creates the files, if there are none.
func (c *cluster) initialize(ctx context.Context, bin string) error {
	if c.version() != 0 {
		return nil
	}
	leftovers, err := os.ReadDir(c.files.Name())
	if err != nil {
		return err
	}
	if _, err := os.Stat(c.unfinishedPath()); err != nil && len(leftovers) > 0 {
		return fmt.Errorf("%s is not empty and holds no database; move it away, or set REDIAL_DATA_DIR to another directory", c.files.Name())
	}
	for _, entry := range leftovers {
		if err := os.RemoveAll(c.path(entry.Name())); err != nil {
			return err
		}
	}

	if err := os.WriteFile(c.unfinishedPath(), nil, 0o600); err != nil {
		return err
	}
	initdb := c.command(ctx, filepath.Join(bin, "initdb"), "--username", superuser, "--auth", "trust", "--encoding", "UTF8", "--locale", "C")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return os.Remove(c.unfinishedPath())
}

// command prepares one of PostgreSQL's programs to run on the cluster.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, append([]string{"-D", c.pathForChild()}, args...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")} // Not Redial's keys.
	cmd.ExtraFiles = []*os.File{c.files}
	// In a process group of its own, PostgreSQL does not get the terminal's Ctrl-C while Redial still needs it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.owner}
	stopWithParent(cmd.SysProcAttr)
	return cmd
}

// give makes a directory PostgreSQL's own.
func (c *cluster) give(dir string) error {
	if c.owner == nil {
		return nil
	}
	return os.Chown(dir, int(c.owner.Uid), int(c.owner.Gid))
}

// chooseOwner returns the user who already owns the files, else the user postgres, else nobody.
func chooseOwner(files *os.File) (*syscall.Credential, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(files.Name(), &stat); err != nil || stat.Uid != 0 {
		return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, err
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		const nobody = 65534
		return &syscall.Credential{Uid: nobody, Gid: nobody}, nil //nolint:nilerr // There need be no such user.
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func openDir(path string, mode fs.FileMode) (*os.File, error) {
	if err := os.MkdirAll(path, mode); err != nil {
		return nil, err
	}
	return os.Open(path)
}

func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
		return false, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return err == nil, nil
}

// readNumber returns the number on a file's first line, or 0 if there is none.
func readNumber(path string) int {
	text, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(text), "\n")
	n, _ := strconv.Atoi(line)
	return n
}
