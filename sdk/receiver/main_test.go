package receiver_test

import (
	"flag"
	"os"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) {
	// Every run tries the same cases, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(testenv.Main(m))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
