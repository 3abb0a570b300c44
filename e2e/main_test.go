// Package e2e tests Redial as its users meet it: through the API, on real PostgreSQL,
// with real receivers and a real mail server.
package e2e

import (
	"os"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
