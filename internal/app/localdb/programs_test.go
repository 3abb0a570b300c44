package localdb

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakePrograms returns a directory whose postgres and initdb are a shell script. A test
// that calls it must not be parallel: a file that another test's fork holds open for
// writing cannot be run.
func fakePrograms(t *testing.T, script string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"postgres", "initdb"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	return dir
}

// install makes these versions the machine's only PostgreSQL, and returns their directories.
func install(t *testing.T, versions ...string) (dirs []string) {
	t.Helper()
	for _, version := range versions {
		dirs = append(dirs, fakePrograms(t, "echo 'postgres (PostgreSQL) "+version+"'"))
	}
	t.Setenv("PATH", strings.Join(dirs, ":"))
	original := packageDirs
	packageDirs = nil
	t.Cleanup(func() { packageDirs = original })
	return dirs
}

func TestTheVersionThatWroteTheDataIsFoundAnywhereOnPath(t *testing.T) {
	dirs := install(t, "14.2", "18.1", "17.5")
	for version, want := range map[int]string{0: dirs[1], 17: dirs[2], 18: dirs[1]} {
		if got, _, err := findPrograms(t.Context(), offline(t), version); got != want || err != nil {
			t.Errorf("for version %d: got %s with error %v, want %s", version, got, err, want)
		}
	}
}

func TestLinksOnPathLeadToTheWholeInstallation(t *testing.T) {
	want, links := install(t, "17.5")[0], t.TempDir()
	must(t, os.Symlink(filepath.Join(want, "postgres"), filepath.Join(links, "postgres")))
	t.Setenv("PATH", links)

	if got, _, err := findPrograms(t.Context(), offline(t), 0); got != want || err != nil {
		t.Errorf("got %s with error %v, want %s", got, err, want)
	}
}

func TestTheAdviceFitsTheDataAndWhatIsInstalled(t *testing.T) {
	install(t, "18.1")
	_, _, err := findPrograms(t.Context(), offline(t), 16)
	expectError(t, err, "/data was written by PostgreSQL 16", "has only 18", "404", "Install PostgreSQL 16,", "Moving to a newer PostgreSQL")
	if err != nil && strings.Contains(err.Error(), "REDIAL_DATABASE_URL") {
		t.Errorf("the advice would leave the data behind: %v", err)
	}

	install(t, "14.2")
	_, _, err = findPrograms(t.Context(), offline(t), 0)
	expectError(t, err, "has only 14", "Install PostgreSQL 15 or later", "REDIAL_DATABASE_URL")
}

// offline returns settings with which nothing is cached and every download fails.
func offline(t *testing.T) Config {
	t.Helper()
	mirror := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mirror.Close)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	original := rootCacheDir
	rootCacheDir = t.TempDir()
	t.Cleanup(func() { rootCacheDir = original })
	return Config{Dir: "/data", Mirror: mirror.URL, Log: slog.New(slog.DiscardHandler)}
}
