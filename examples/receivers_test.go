package examples

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const secret = "whsec_ZXhhbXBsZS1yZWNlaXZlci1zaWduaW5nLXNlY3JldA=="

func TestGoReceiver(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.DependOn(t, "go", "../sdk/receiver")
	binary := filepath.Join(t.TempDir(), "receiver")
	testenv.Run(t, exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./go"))
	testReceiver(t, exec.Command(binary))
}

// This is not parallel, because the README's test builds the SDK anew when it packs it.
func TestTypeScriptReceiver(t *testing.T) {
	testenv.NodeTool(t, "tsc")
	testenv.DependOn(t, "typescript/src", "../sdk/typescript/src")
	testenv.Run(t, command("..", "npm", "run", "build", "--workspaces"))
	testReceiver(t, exec.Command("node", "typescript/dist/main.js"))
}

// testReceiver tells the same story to the receiver of either language.
func testReceiver(t *testing.T, cmd *exec.Cmd) {
	r := startReceiver(t, cmd)

	// The email was accepted a microsecond before it was delivered, but that news comes second.
	r.send("email.delivered", 2, `{"email_id":"em_1"}`)
	accepted := r.send("email.accepted", 1, `{"email_id":"em_1"}`)
	r.expect("/emails/em_1", `{"status":"delivered"}`)
	r.send("email.complained", 3, `{"email_id":"em_1"}`)
	r.expect("/emails/em_1", `{"status":"complained"}`)

	r.send("sms.queued", 1, `{"sms_id":"sms_1","cost":null}`)
	r.expect("/sms/sms_1", `{"cost":null}`)
	r.send("sms.delivered", 4, `{"sms_id":"sms_1","cost":{"amount":"0.2","transaction_amount":null,"passthrough_amount":"0.2"}}`)
	r.expect("/sms/sms_1", `{"cost":{"amount":"0.2","transaction_amount":null,"passthrough_amount":"0.2"}}`)
	r.send("sms.sent", 2, `{"sms_id":"sms_1","cost":{"amount":"0.15","transaction_amount":"0.10","passthrough_amount":"0.05"}}`)
	r.send("sms.read", 5, `{"sms_id":"sms_1","cost":null}`)
	r.expect("/sms/sms_1", `{"cost":{"amount":"0.3","transaction_amount":"0.1","passthrough_amount":"0.2"}}`)

	testenv.Call(t, r.env.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: accepted})
	r.settle()
	if n := r.count("true"); n != 7 {
		t.Errorf("after a duplicate the inbox has %d events, want 7", n)
	}

	r.send("invoice.paid", 1, `[]`)
	test := &redialv1.TestWebhookRequest{WebhookId: r.webhookID, EventType: "email.bounced", Data: `{"email_id":"em_2"}`}
	if attempt := testenv.Call(t, r.env.Webhooks.TestWebhook, test).GetAttempt(); attempt.GetStatus() != "delivered" {
		t.Errorf("the test request failed: %v", attempt)
	}
	r.settle()
	r.expect("/emails/em_2", "not found")
	r.expect("/sms/em_1", "not found")

	if code := r.process.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("got exit code %d after SIGTERM, want 0", code)
	}
}

// A runningReceiver is an example, its database, and the server that sends to it.
type runningReceiver struct {
	t         *testing.T
	env       *testenv.Env
	process   *testenv.Process
	db        *pgx.Conn
	url       string
	webhookID string
	epoch     time.Time
}

func startReceiver(t *testing.T, cmd *exec.Cmd) *runningReceiver {
	t.Helper()
	r := &runningReceiver{t: t, env: testenv.New(t), epoch: time.Now().Truncate(time.Second)}
	database := testenv.EmptyDatabase(t)
	cmd.Env = append(cmd.Environ(), "DATABASE_URL="+database, "WEBHOOK_SECRET="+secret, "PORT=0")
	r.process = testenv.Start(t, cmd)
	r.url = r.process.WaitForOutput(`receiving at (\S+)/webhooks`)[1]

	var err error
	if r.db, err = pgx.Connect(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.db.Close(t.Context()) })
	r.env.CreateOrganization("acme")
	r.webhookID, _ = r.env.CreateWebhook("acme", r.url+"/webhooks", func(req *redialv1.CreateWebhookRequest) { req.Secret = secret })
	return r
}

// send publishes an event that occurred at some microsecond, waits until the receiver has
// processed it, and returns the id of its delivery.
func (r *runningReceiver) send(eventType string, microsecond int, data string) string {
	r.t.Helper()
	testenv.Call(r.t, r.env.Events.PublishEvent, &redialv1.PublishEventRequest{
		OrganizationId: "acme",
		Type:           eventType,
		Data:           data,
		Timestamp:      timestamppb.New(r.epoch.Add(time.Duration(microsecond) * time.Microsecond)),
	})
	return r.settle().GetId()
}

// settle waits until the newest delivery has been acknowledged and processed, and returns it.
func (r *runningReceiver) settle() (newest *redialv1.Delivery) {
	r.t.Helper()
	testenv.Eventually(r.t, "the event to be processed", func() bool {
		newest = r.env.Deliveries(r.webhookID)[0]
		return newest.GetStatus() == "delivered" && r.count("processed_at IS NULL") == 0
	})
	return newest
}

func (r *runningReceiver) count(condition string) (n int) {
	r.t.Helper()
	if err := r.db.QueryRow(r.t.Context(), "SELECT count(*) FROM webhook_inbox WHERE "+condition).Scan(&n); err != nil {
		r.t.Fatal(err)
	}
	return n
}

func (r *runningReceiver) expect(path, want string) {
	r.t.Helper()
	res, err := http.Get(r.url + path)
	if err != nil {
		r.t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if got := strings.TrimSpace(string(body)); err != nil || got != want {
		r.t.Errorf("GET %s: got %s and error %v, want %s", path, got, err, want)
	}
}
