// Package deploy tests the files in this folder against the real binary: the Helm chart,
// the alert rules and the dashboard.
package deploy

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// An answer is a response that has been read.
type answer struct {
	status         int
	location, text string
}

// get asks for a URL with the admin key, and follows no redirect.
func get(t *testing.T, url string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+testenv.AdminKey)
	res, err := http.DefaultTransport.RoundTrip(req)
	must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	must(t, err)
	return answer{res.StatusCode, res.Header.Get("Location"), string(body)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
