package testenv

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Newer versions of pg_dump write these lines, which older versions of psql or of the
// server do not know.
var unportable = regexp.MustCompile(`(?m)^(\\(un)?restrict |SET transaction_timeout ).*\n`)

// Dump returns a backup of Redial's schema, as SQL.
func Dump(tb testing.TB, databaseURL string) string {
	tb.Helper()
	dump := Run(tb, exec.Command(Program(tb, "pg_dump"), "--schema=redial", "--no-owner", databaseURL))
	return unportable.ReplaceAllString(dump, "")
}

// Restore returns the URL of a new database that holds what [Dump] returned.
func Restore(tb testing.TB, dump string) string {
	tb.Helper()
	url := EmptyDatabase(tb)
	psql := exec.Command(Program(tb, "psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", url)
	psql.Stdin = strings.NewReader(dump)
	Run(tb, psql)
	return url
}
