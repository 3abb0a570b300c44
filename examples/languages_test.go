package examples

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const languagesPage = "docs/publishers/other-languages.md"

// startPythonReceiver runs the receiver in the docs. The function that it returns lists the stored events.
func startPythonReceiver(t *testing.T) (url string, stored func() string) {
	t.Helper()
	python, dir := testenv.Program(t, "python3"), t.TempDir()
	cmd := command(dir, python, "-c", example(t, languagesPage, "python-receiver"))
	cmd.Env = append(cmd.Environ(), "PORT=0", "WEBHOOK_SECRET="+secret)
	return testenv.Start(t, cmd).WaitForOutput(`listening on (\S+)\n`)[1], func() string {
		return testenv.Run(t, command(dir, python, "-c",
			`import sqlite3; [print(id, body.decode()) for id, body in sqlite3.connect("inbox.db").execute("SELECT * FROM inbox")]`))
	}
}

func TestThePythonPublisherReachesThePythonReceiverOnce(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	receiverURL, stored := startPythonReceiver(t)
	env := testenv.New(t)
	env.CreateOrganization("acme")
	hook, _ := env.CreateWebhook("acme", receiverURL, func(req *redialv1.CreateWebhookRequest) { req.Secret = secret })
	testenv.Call(t, env.Webhooks.RotateWebhookSecret, &redialv1.RotateWebhookSecretRequest{WebhookId: hook})

	publisher := command(t.TempDir(), "python3", "-c", example(t, languagesPage, "python-publisher"))
	eventID := strings.TrimSpace(testenv.Run(t, withServer(publisher, losingFirstAnswer(t, env.URL))))
	env.Settle()
	testenv.Call(t, env.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: env.Deliveries(hook)[0].GetId()})
	env.Settle()

	deliveries := env.Deliveries(hook)
	if len(deliveries) != 2 || deliveries[0].GetStatus() != "delivered" || deliveries[1].GetStatus() != "delivered" {
		t.Errorf("got the deliveries %v, want the event and its resend delivered", deliveries)
	}
	if rows := stored(); strings.Count(rows, "\n") != 1 || !strings.HasPrefix(rows, eventID+" ") || !strings.Contains(rows, `"data":{"invoice": 42}`) {
		t.Errorf("the inbox holds %q, want only %s", rows, eventID)
	}
}

// losingFirstAnswer returns the URL of a proxy that passes every call on, but answers the first with 503.
func losingFirstAnswer(t *testing.T, serverURL string) string {
	t.Helper()
	target, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	var calls atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(res *http.Response) error {
		if calls.Add(1) == 1 {
			res.StatusCode = http.StatusServiceUnavailable
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

func TestThePythonReceiverRefusesWhatIsAlteredOrStale(t *testing.T) {
	t.Parallel()
	receiverURL, stored := startPythonReceiver(t)
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}

	for body, at := range map[string]time.Time{"{ }": time.Now(), "{}": time.Now().Add(-time.Hour)} {
		signature, err := signer.Sign("evt_1", at, []byte("{}"))
		if err != nil {
			t.Fatal(err)
		}
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, receiverURL, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("webhook-id", "evt_1")
		req.Header.Set("webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
		req.Header.Set("webhook-signature", signature)
		if status := statusOf(t, req); status != http.StatusUnauthorized {
			t.Errorf("%s signed at %s: got %d, want 401", body, at, status)
		}
	}
	if rows := stored(); rows != "" {
		t.Errorf("the inbox holds %q, want nothing", rows)
	}
}

func TestTheProtocCommandGeneratesCode(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "protoc")
	checkout := t.TempDir()
	for _, folder := range []string{"proto", "tools"} {
		if err := os.CopyFS(filepath.Join(checkout, folder), os.DirFS("../"+folder)); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Run(t, command("..", "cp", "Makefile", checkout))
	cmd := script(example(t, languagesPage, "protoc"))
	cmd.Dir = checkout

	testenv.Run(t, cmd)

	for _, file := range []string{"redial/v1/event_pb2.py", "buf/validate/validate_pb2.py"} {
		if _, err := os.Stat(filepath.Join(checkout, "generated", file)); err != nil {
			t.Error(err)
		}
	}
}
