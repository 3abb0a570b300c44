package receiver_test

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// Every run tries the same cases, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
