package examples

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// appReport is what testdata/runtimes/app.mjs sees if the SDK works.
const appReport = `{"received":"é😀","pulled":["é😀"],"queued":"é😀","faked":["é😀"],"refused":[401,"SignatureError",` +
	`"IdempotencyKeyReusedError AlreadyExists","RedialError NotFound","RedialError Unavailable","TypeError"]}`

// testRuntimes runs one application in each runtime but Node, in a project that has the packed SDK.
func testRuntimes(t *testing.T, project string) {
	if err := os.CopyFS(project, os.DirFS("testdata/runtimes")); err != nil {
		t.Fatal(err)
	}
	env := testenv.New(t)
	for name, prepare := range map[string]func(t *testing.T, project string) *exec.Cmd{"workerd": workerd, "bun": bun, "deno": deno} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := prepare(t, project)
			cmd.Env = append(cmd.Environ(), "REDIAL_URL=", "DENO_DIR="+t.TempDir(), "DENO_NO_UPDATE_CHECK=1", "DO_NOT_TRACK=1")
			port := testenv.Start(t, cmd).WaitForOutput(`"port":(\d+)\D`)[1]
			env.CreateOrganization(name)
			redirecting := httptest.NewServer(http.RedirectHandler(env.URL+"/redial.v1.EventService/PublishEvent", http.StatusTemporaryRedirect))
			defer redirecting.Close()

			report := postJSON(t, "http://127.0.0.1:"+port, fmt.Sprintf(`{"url":%q,"token":%q,"unreliableUrl":%q,"redirectingUrl":%q,"organizationId":%q}`,
				env.URL, testenv.AdminKey, unreliableProxy(t, env.URL), redirecting.URL, name))

			if report != appReport {
				t.Errorf("got  %s\nwant %s", report, appReport)
			}
			if events := testenv.Call(t, env.Events.ListEvents, &redialv1.ListEventsRequest{OrganizationId: name}).GetEvents(); len(events) != 1 {
				t.Errorf("got %d events, want 1", len(events))
			}
		})
	}
}

// workerd bundles the application as Wrangler does, but with nothing to stand in for Node's modules.
func workerd(t *testing.T, project string) *exec.Cmd {
	t.Helper()
	testenv.Run(t, command(project, testenv.NodeTool(t, "esbuild"),
		"app.mjs", "--bundle", "--format=esm", "--conditions=workerd,worker,browser", "--outfile=bundle.js"))
	// The package's own command is a script, which would not pass a signal on.
	program := testenv.Run(t, exec.Command("node", "--print", `require("workerd").default`))
	return command(project, strings.TrimSpace(program), "serve", "workerd.capnp", "--control-fd=1")
}

func bun(t *testing.T, project string) *exec.Cmd {
	t.Helper()
	return command(project, testenv.Program(t, "bun"), "--no-install", "bun.mjs")
}

func deno(t *testing.T, project string) *exec.Cmd {
	t.Helper()
	return command(project, testenv.Program(t, "deno"), "run", "--allow-net=127.0.0.1", "--allow-env=REDIAL_URL,REDIAL_API_KEY", "deno.mjs")
}

// unreliableProxy passes every call on to a server. It hangs up before the first answer and in the
// middle of the second, and replaces the third with a 503.
func unreliableProxy(t *testing.T, server string) string {
	t.Helper()
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	pass := httputil.NewSingleHostReverseProxy(target)
	spoiled := []string{
		"",
		"HTTP/1.1 200 OK\r\nContent-Type: application/proto\r\nContent-Length: 99\r\n\r\nx",
		"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n",
	}
	var calls atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := int(calls.Add(1)) - 1
		if call >= len(spoiled) {
			pass.ServeHTTP(w, r)
			return
		}
		pass.ServeHTTP(httptest.NewRecorder(), r)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, spoiled[call]) // The answer is meant to be lost.
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func postJSON(t *testing.T, url, body string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute) // Only a failing test uses it up.
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}
