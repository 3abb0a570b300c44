package cli_test

import (
	"encoding/json"
	"os"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

func TestAThrowawayServerDeliversAndLeavesNothing(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	scratch, receiver := t.TempDir(), testenv.NewReceiver(t)
	variables := []string{"TMPDIR=" + scratch, "REDIAL_DATABASE_URL=not a URL", "REDIAL_LISTEN=not an address"}
	process := testenv.Start(t, testenv.Command(t, variables, "throwaway"))
	var server map[string]string
	if err := json.Unmarshal([]byte(process.WaitForOutput(`(?m)^\{.*\}$`)[0]), &server); err != nil {
		t.Fatal(err)
	}

	api := testenv.NewAPI(t, server["url"], server["api_key"])
	api.CreateOrganization("acme")
	api.CreateWebhook("acme", receiver.URL)
	conn, err := pgx.Connect(t.Context(), server["database_url"])
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := sdk.PublishPgxTx(t.Context(), conn, sdk.Event{OrganizationID: "acme", Type: "a.b"}); err != nil {
		t.Fatal(err)
	}
	receiver.WaitFor(1)

	if code := process.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("got exit code %d after SIGTERM, want 0", code)
	}
	if files, _ := os.ReadDir(scratch); len(files) > 0 {
		t.Errorf("it left %v behind", files)
	}
}
