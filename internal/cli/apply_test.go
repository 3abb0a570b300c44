package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A result is what a run of the command printed, and its exit code.
type result struct {
	stdout, stderr string
	code           int
}

// redial runs the command against a server, with a text on its standard input.
func redial(t testing.TB, serverURL, stdin string, variables []string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	cmd.Env = append([]string{"REDIAL_URL=" + serverURL, "REDIAL_API_KEY=" + testenv.AdminKey, "REDIAL_DATA_DIR=" + t.TempDir()}, variables...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Errorf("run redial: %v", err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// mustApply applies a file, and checks the totals that the command ends with.
func mustApply(t testing.TB, serverURL, file, totals string, variables ...string) result {
	t.Helper()
	r := redial(t, serverURL, file, variables, "apply", "-f", "-")
	if r.code != 0 || !strings.HasSuffix("\n"+r.stdout, "\n"+totals+"\n") {
		t.Fatalf("want the totals %q, got exit code %d and:\n%.2000s\n%.2000s", totals, r.code, r.stdout, r.stderr)
	}
	return r
}

func webhooksOf(t *testing.T, env *testenv.Env, organizationID string) []*redialv1.Webhook {
	t.Helper()
	return testenv.Call(t, env.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: organizationID, PageSize: 1000}).GetWebhooks()
}

func TestChangedSecretsReachTheReceiverAndNotTheScreen(t *testing.T) {
	t.Parallel()
	env, receiver := testenv.New(t), testenv.NewReceiver(t)
	file := `
organizations: [{id: acme}]
webhooks:
  - id: orders
    organization_id: acme
    url: ` + strings.Replace(receiver.URL, "//", "//bob:${PASSWORD}@", 1) + `/${PATH_TOKEN}
    events: ["*"]
    secret: ${SECRET}
    headers: {X-Key: "${KEY}"}`
	const newSecret = "whsec_c2Vjb25kLXNlY3JldC1vZi0yNC1ieXRlcw=="
	variables := []string{"PASSWORD=s3cret-1", "PATH_TOKEN=s3cret-1", "KEY=s3cret-1", "SECRET=whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"}
	mustApply(t, env.URL, file, "2 created, 0 updated, 0 unchanged.", variables...)

	for i, c := range []struct{ variable, difference string }{
		{"PASSWORD=s3cret-2", "url"}, {"PATH_TOKEN=s3cret-3", "url"}, {"KEY=s3cret-4", "headers.X-Key"}, {"SECRET=" + newSecret, "secret"},
	} {
		variables[i] = c.variable
		r := mustApply(t, env.URL, file, "0 created, 1 updated, 1 unchanged.", variables...)
		if !strings.Contains(r.stdout, ")\n    "+c.difference+": changed (hidden)\n0 created") || strings.Contains(r.stdout+r.stderr, "s3cret") {
			t.Errorf("after %s, the command printed:\n%s%s", c.variable, r.stdout, r.stderr)
		}
	}
	mustApply(t, env.URL, file, "0 created, 0 updated, 2 unchanged.", variables...)

	env.Publish("acme", "a.b", "{}")
	got := receiver.WaitFor(1)[0]
	_, password, _ := (&http.Request{Header: got.Header}).BasicAuth()
	if err := got.Verify(newSecret); err != nil || password != "s3cret-2" || got.URI != "/s3cret-3" || got.Header.Get("X-Key") != "s3cret-4" {
		t.Errorf("got %s with %v; verifying it gave %v", got.URI, got.Header, err)
	}
}

func TestASecretThatWouldBreakAReceiverIsPointedOut(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	file := func(secret string) string {
		return `{organizations: [{id: acme}], webhooks: [{organization_id: acme, url: "https://example.com", events: a, signatures: {scheme: github}, secret: "` + secret + `"}]}`
	}

	if r := redial(t, env.URL, file(""), nil, "apply", "-f", "-"); r.code != 2 || !strings.Contains(r.stderr, "line 1: secret: is empty") {
		t.Errorf("an empty secret gave exit code %d and:\n%s", r.code, r.stderr)
	}
	mustApply(t, env.URL, file("the-first-secret"), "2 created, 0 updated, 0 unchanged.")
	if r := mustApply(t, env.URL, file("the-second-secret"), "0 created, 1 updated, 1 unchanged."); !strings.Contains(r.stderr, "stops signing it at once") {
		t.Errorf("a new secret gave no warning:\n%s", r.stderr)
	}
}

func TestAnExportDoesNotRecordThePauseOfARule(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	mustApply(t, env.URL, `{policies: [{name: touchy, no_retries: true, pause_rules: {failed_deliveries: 1}}], organizations: [{id: acme}]}`, "2 created, 0 updated, 0 unchanged.")
	hook, _ := env.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL, testenv.WithPolicy("touchy"))
	env.Publish("acme", "a.b", "{}")
	env.Settle()

	if export := redial(t, env.URL, "", nil, "export").stdout; env.Webhook(hook).GetStatus() != "paused" || strings.Contains(export, "status:") {
		t.Errorf("the webhook is %s, and the export is:\n%s", env.Webhook(hook).GetStatus(), export)
	}
}

func TestOnlyAFileThatSaysPausedMakesTheRulesPauseDeliberate(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	mustApply(t, env.URL, `{policies: [{name: touchy, no_retries: true, pause_rules: {failed_deliveries: 1}}], organizations: [{id: acme}]}`, "2 created, 0 updated, 0 unchanged.")
	hook, _ := env.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL, testenv.WithPolicy("touchy"))
	env.Publish("acme", "a.b", "{}")
	env.Settle()
	file := func(field string) string {
		return `{webhooks: [{organization_id: acme, id: ` + hook + `, ` + field + `}]}`
	}

	mustApply(t, env.URL, file("description: Orders"), "0 created, 1 updated, 0 unchanged.")
	if got := env.Webhook(hook).GetPauseReason(); got != "failing" {
		t.Errorf("an edit made the reason %q", got)
	}

	r := mustApply(t, env.URL, file("status: paused"), "0 created, 1 updated, 0 unchanged.")
	if got := env.Webhook(hook); got.GetPauseReason() != "manual" || got.GetPausedBy() == "" || !strings.Contains(r.stdout, "pause_reason") {
		t.Errorf("got %v, after:\n%s", got, r.stdout)
	}
	mustApply(t, env.URL, file("status: paused"), "0 created, 0 updated, 1 unchanged.")
}

func TestOwedRetentionFollowsRetentionUnlessAFileGivesIt(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.CreateOrganization("acme")
	for _, c := range []struct{ fields, exported string }{
		{"retention: 90d", ""},
		{"retention: 1h", ""},
		{"owed_retention: 30d", "30d"},
		{"retention: 3d", ""},
		{"owed_retention: 3d", "3d"},
		{"retention: 10d, owed_retention: 5d", "10d"},
		{"owed_retention: 0s", ""},
	} {
		file := `{organizations: [{id: acme, ` + c.fields + `}]}`
		r := mustApply(t, env.URL, file, "0 created, 1 updated, 0 unchanged.")
		if strings.Contains(r.stdout, "owed_retention") != strings.Contains(c.fields, "owed_retention") {
			t.Errorf("%s was shown as:\n%s", c.fields, r.stdout)
		}
		mustApply(t, env.URL, file, "0 created, 0 updated, 1 unchanged.")

		export := redial(t, env.URL, "", nil, "export").stdout
		_, rest, _ := strings.Cut(export, "owed_retention: ")
		if got, _, _ := strings.Cut(rest, "\n"); got != c.exported {
			t.Errorf("after %s, want the owed_retention %q in:\n%s", c.fields, c.exported, export)
		}
		mustApply(t, env.URL, export, "0 created, 0 updated, 2 unchanged.")
	}
}

func TestAnExportMovesToAnEmptyServer(t *testing.T) {
	t.Parallel()
	from, to, receiver := testenv.New(t), testenv.New(t), testenv.NewReceiver(t)
	from.PutPolicy("once")
	from.CreateOrganization("acme")
	const description = "A customer wrote ${REDIAL_API_KEY} here."
	_, secret := from.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("once"), func(req *redialv1.CreateWebhookRequest) { req.Description = description })
	twin, _ := from.CreateWebhook("acme", receiver.URL, func(req *redialv1.CreateWebhookRequest) {
		req.Metadata = map[string]string{"full": strings.Repeat("x", 4092)}
	})
	from.SetStatus(twin, "paused")
	from.CreateWebhook("acme", "https://bob:hunter2@example.com/", func(req *redialv1.CreateWebhookRequest) { req.Headers = map[string]string{"X-Key": "k"} })

	export := redial(t, from.URL, "", nil, "export", "--secrets").stdout
	if r := mustApply(t, to.URL, export, "5 created, 0 updated, 1 unchanged."); strings.Count(r.stderr, "only the mask, so the new webhook is paused") != 2 {
		t.Errorf("the header and the password should each have a warning, got:\n%s", r.stderr)
	}
	mustApply(t, to.URL, export, "0 created, 0 updated, 6 unchanged.")

	hooks := webhooksOf(t, to, "acme") // Newest first.
	if got := fmt.Sprint(hooks[0].GetStatus(), " ", hooks[1].GetStatus(), " ", hooks[2].GetStatus()); got != "paused paused active" || hooks[2].GetDescription() != description {
		t.Errorf("got %v", hooks)
	}
	to.Publish("acme", "a.b", "{}")
	if err := receiver.WaitFor(1)[0].Verify(secret); err != nil {
		t.Error(err)
	}

	// The ids travel with the webhooks, so the second server's export finds the originals.
	back := redial(t, from.URL, redial(t, to.URL, "", nil, "export").stdout, nil, "apply", "-f", "-", "--dry-run")
	if !strings.Contains(back.stdout, "\n0 to create, ") {
		t.Errorf("got:\n%s%s", back.stdout, back.stderr)
	}
}

func TestAnExportKeepsWhatWasMadeUnderEarlierDefaults(t *testing.T) {
	t.Parallel()
	from, to := testenv.New(t), testenv.New(t)
	from.CreateOrganization("acme")
	first, _ := from.CreateWebhook("acme", "https://example.com/a", func(req *redialv1.CreateWebhookRequest) { req.ExternalId = "orders" })
	mustApply(t, from.URL, `defaults: {body_format: data, signatures: {scheme: svix}, retention: 9d, owed_retention: 60d, policy: strict, max_webhooks: 7}`,
		"0 created, 1 updated, 0 unchanged.")
	// An external id that imitates the server's id of a sibling must not stand for that sibling.
	from.CreateWebhook("acme", "https://example.com/b", func(req *redialv1.CreateWebhookRequest) { req.ExternalId = first })

	export := redial(t, from.URL, "", nil, "export").stdout
	mustApply(t, from.URL, export, "0 created, 0 updated, 5 unchanged.")
	mustApply(t, to.URL, export, "3 created, 1 updated, 1 unchanged.")
	mustApply(t, to.URL, export, "0 created, 0 updated, 5 unchanged.")

	org := testenv.Call(t, to.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: "acme"}).GetOrganization()
	parts := []string{fmt.Sprintf("%q %v %v %d", org.GetPolicy(), org.GetRetention().AsDuration(), org.GetOwedRetention().AsDuration(), org.GetMaxWebhooks())}
	for _, hook := range webhooksOf(t, to, "acme") {
		parts = append(parts, fmt.Sprintf("%s %s %d", hook.GetExternalId(), hook.GetBodyFormat(), len(hook.GetSignatures())))
	}
	got := strings.Join(parts, ", ")
	if want := `"" 72h0m0s 720h0m0s 50, ` + first + " data 1, orders envelope 0"; got != want {
		t.Errorf("got %s, want %s, from:\n%s", got, want, export)
	}
}

func TestTheOperatorsNewWebhookKeepsTheEnvelopeUnderAnotherDefault(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	file := `
defaults: {body_format: data}
organizations: [{id: acme}]
webhooks:
  - {organization_id: acme, url: 'https://example.com/a', events: ['*']}
  - {organization_id: operator, url: 'https://example.com/b', events: ['*']}`
	mustApply(t, env.URL, file, "3 created, 1 updated, 0 unchanged.")
	mustApply(t, env.URL, file, "0 created, 0 updated, 4 unchanged.")

	for organization, want := range map[string]string{"acme": "data", "operator": "envelope"} {
		if got := webhooksOf(t, env, organization)[0].GetBodyFormat(); got != want {
			t.Errorf("the webhook of %s has the format %s, want %s", organization, got, want)
		}
	}
}

// manyWebhooks returns a file of one organization, whose webhooks come in pairs that share a URL.
func manyWebhooks(n int) string {
	var file strings.Builder
	file.WriteString("organizations: [{id: acme}]\nwebhooks:\n")
	for i := range n {
		fmt.Fprintf(&file, "  - {organization_id: acme, url: 'https://example.com/%d', events: [type%d]}\n", i/2, i)
	}
	return file.String()
}

// intercept returns the URL of a proxy to a server. It passes each call of one RPC to a
// function, which may call forward to have the server answer.
func intercept(t *testing.T, env *testenv.Env, rpc string, handle func(w http.ResponseWriter, forward func(http.ResponseWriter))) string {
	target, err := url.Parse(env.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/"+rpc) {
			proxy.ServeHTTP(w, req)
			return
		}
		handle(w, func(w http.ResponseWriter) { proxy.ServeHTTP(w, req) })
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestARunThatWasCutOffCanBeRunAgain(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	var calls atomic.Int32
	flaky := intercept(t, env, "CreateWebhook", func(w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if calls.Add(1) < 5 {
			forward(w)
			return
		}
		forward(httptest.NewRecorder()) // The webhook is created, and the answer is lost.
		w.WriteHeader(http.StatusServiceUnavailable)
	})

	r := redial(t, flaky, manyWebhooks(10), nil, "apply", "-f", "-")
	if r.code != 6 || !strings.Contains(r.stderr, "Stopped after 5 of 11 changes") || !strings.Contains(r.stderr, "line 7: unavailable") {
		t.Errorf("got exit code %d and:\n%s", r.code, r.stderr)
	}
	mustApply(t, env.URL, manyWebhooks(10), "5 created, 0 updated, 6 unchanged.")
}

func TestTwoRunsAtOnceCreateEachWebhookOnce(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.CreateOrganization("acme")
	var calls atomic.Int32
	bothPlanned := make(chan struct{})
	server := intercept(t, env, "CreateWebhook", func(w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if calls.Add(1) == 2 {
			close(bothPlanned)
		}
		select {
		case <-bothPlanned:
			forward(w)
		case <-t.Context().Done():
		}
	})

	testenv.Binary(t) // A failure to build must be reported from this goroutine.
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			if r := redial(t, server, manyWebhooks(10), nil, "apply", "-f", "-"); r.code != 0 {
				t.Error(r.stderr)
			}
		})
	}
	runs.Wait()
	if got := len(webhooksOf(t, env, "acme")); got != 10 {
		t.Errorf("got %d webhooks, want 10", got)
	}
}

func TestAnEditDuringARunIsNotUndone(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.CreateOrganization("acme")
	id, _ := env.CreateWebhook("acme", "https://example.com/")
	server := intercept(t, env, "UpdateWebhook", func(w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if _, err := env.Webhooks.UpdateWebhook(t.Context(), &redialv1.UpdateWebhookRequest{WebhookId: id, Headers: map[string]string{"X-Theirs": "1"}}); err != nil {
			t.Error(err)
		}
		forward(w)
	})
	file := "webhooks: [{id: " + id + ", organization_id: acme, headers: {X-Ours: 1}}]"

	if r := redial(t, server, file, nil, "apply", "-f", "-"); r.code != 5 || !strings.Contains(r.stderr, "WebhookChanged") {
		t.Errorf("got exit code %d and:\n%s", r.code, r.stderr)
	}
	mustApply(t, env.URL, file, "0 created, 1 updated, 0 unchanged.")
	if headers := env.Webhook(id).GetHeaders(); len(headers) != 2 {
		t.Errorf("got the headers %v, want both", headers)
	}
}

func TestTheFilesInTheDocsApply(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	for _, c := range []struct{ page, language, totals string }{
		{"apply.md", "yaml", "4 created, 1 updated, 0 unchanged."},
		{"migrating.md", "json", "1 created, 0 updated, 1 unchanged."},
	} {
		page, err := os.ReadFile("../../docs/publishers/" + c.page)
		if err != nil {
			t.Fatal(err)
		}
		_, file, _ := strings.Cut(string(page), "```"+c.language+"\n")
		file, _, _ = strings.Cut(file, "```")
		mustApply(t, env.URL, file, c.totals, "ACME_SECRET=whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3", "ACME_TOKEN=token")
	}
}

func BenchmarkApply10000Webhooks(b *testing.B) {
	var file strings.Builder
	for org := range 1000 {
		fmt.Fprintf(&file, "---\norganizations: [{id: org%d}]\nwebhooks:\n", org)
		for i := range 10 {
			fmt.Fprintf(&file, "  - {id: hook%d, organization_id: org%d, url: 'https://example.com/%[1]d', events: [a.b], headers: {X-Key: k}, signatures: [{scheme: svix}]}\n", i, org)
		}
	}
	testenv.Binary(b) // Building it is not part of the time.
	for b.Loop() {
		env, start := testenv.New(b), time.Now()
		mustApply(b, env.URL, file.String(), "11000 created, 0 updated, 0 unchanged.")
		first := time.Since(start)
		mustApply(b, env.URL, file.String(), "0 created, 0 updated, 11000 unchanged.")
		b.ReportMetric(first.Seconds(), "s/first-run")
		b.ReportMetric((time.Since(start) - first).Seconds(), "s/second-run")
	}
}

func TestTooManyWebhooksAreRefusedBeforeAnyIsWritten(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	// With ids, the entries need no call each to compare their URLs.
	file := regexp.MustCompile(`events: \[(\w+)\]`).ReplaceAllString(manyWebhooks(1001), "id: $1, $0")
	r := redial(t, testenv.New(t).URL, file, nil, "apply", "-f", "-")
	if r.code != 2 || r.stdout != "" || !strings.Contains(r.stderr, "line 1003: this webhook would take") {
		t.Errorf("got exit code %d and:\n%.500s%s", r.code, r.stdout, r.stderr)
	}
}

func TestTheLimitOnWebhooksIsAppliedAndExportedUnlessItIsTheDefault(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	mustApply(t, env.URL, `{organizations: [{id: acme, max_webhooks: 200}]}`, "1 created, 0 updated, 0 unchanged.")
	export := redial(t, env.URL, "", nil, "export").stdout
	if strings.Count(export, "max_webhooks") != 1 || !strings.Contains(export, "max_webhooks: 200") {
		t.Errorf("want only acme's max_webhooks in:\n%s", export)
	}
	mustApply(t, env.URL, export, "0 created, 0 updated, 2 unchanged.")
	mustApply(t, env.URL, `{organizations: [{id: acme, max_webhooks: 0}]}`, "0 created, 1 updated, 0 unchanged.")
	mustApply(t, env.URL, `{organizations: [{id: acme, max_webhooks: 50}]}`, "0 created, 0 updated, 1 unchanged.")
}

func TestSecretURLsOnOneHostConvergeAndAreExportedAsMasks(t *testing.T) {
	t.Parallel()
	env, other, origin := testenv.New(t), testenv.New(t), testenv.NewReceiver(t).URL
	const file = `
organizations: [{id: acme}]
webhooks:
  - {organization_id: acme, url: "${A}", events: ["*"]}
  - {organization_id: acme, url: "${B}", events: ["*"]}
  - {organization_id: acme, id: named, url: "${C}", events: ["*"], secret_url: true}
  - {organization_id: acme, id: readable, url: "${D}", events: ["*"], secret_url: false}
`
	with := func(named string) []string {
		return []string{"A=" + origin + "?token=hush1", "B=" + origin + "?token=hush2", "C=" + origin + named, "D=" + origin + "?code=7"}
	}
	shown := mustApply(t, env.URL, file, "5 created, 0 updated, 0 unchanged.", with("/hush3")...).stdout
	mustApply(t, env.URL, file, "0 created, 0 updated, 5 unchanged.", with("/hush3")...)
	shown += mustApply(t, env.URL, file, "0 created, 1 updated, 4 unchanged.", with("/hush4")...).stdout
	export := redial(t, env.URL, "", nil, "export").stdout
	if strings.Contains(shown+export, "hush") || !strings.Contains(export, "code=7") {
		t.Errorf("want only the readable URL, got:\n%s%s", shown, export)
	}
	mustApply(t, env.URL, export, "0 created, 0 updated, 6 unchanged.")

	mustApply(t, other.URL, export, "5 created, 0 updated, 1 unchanged.")
	mustApply(t, other.URL, export, "0 created, 0 updated, 6 unchanged.")
	for _, hook := range webhooksOf(t, other, "acme") {
		if readable := strings.HasSuffix(hook.GetUrl(), "code=7"); readable == (hook.GetStatus() == "paused") {
			t.Errorf("want only those paused whose URL is missing, got %v", hook)
		}
	}
}
