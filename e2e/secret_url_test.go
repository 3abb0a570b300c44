package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// echoTarget answers with the request's path and query, and notes them.
func echoTarget(receiver *testenv.Receiver, status int) (targets chan string) {
	targets = make(chan string, 100)
	receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		targets <- r.RequestURI
		w.Header().Set("Location", r.RequestURI)
		w.WriteHeader(status)
		fmt.Fprint(w, "You asked for ", r.RequestURI)
	})
	return targets
}

func TestASecretURLIsKeptByItsMaskAndNeverShownOrMoved(t *testing.T) {
	t.Parallel()
	const target = "/" + pathMarker + "?" + queryMarker
	s := newScene(t, "once")
	targets, masked := echoTarget(s.receiver, http.StatusNotFound), s.receiver.URL+"/********"
	s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + target)})
	expectMention(t, s.sendTest().GetResponseBody(), target)
	<-targets

	hook := s.update(&redialv1.UpdateWebhookRequest{SecretUrl: new(true)})
	expect(t, "the URL", hook.GetUrl(), masked)
	expect(t, "the etag once the mask is written back", s.update(&redialv1.UpdateWebhookRequest{Url: &masked}).GetEtag(), hook.GetEtag())
	for _, refused := range []*redialv1.UpdateWebhookRequest{
		{SecretUrl: new(false)},
		{SecretUrl: new(false), Url: &masked},
		{Url: new(masked + "?more")},
		{Url: new(testenv.NewReceiver(t).URL + "/********")},
	} {
		refused.WebhookId = s.hook
		testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, refused)
	}
	expect(t, "the answer", s.sendTest().GetResponseBody(), "You asked for ********")
	expect(t, "what the receiver was asked for", <-targets, target)
	s.sweepAfter(time.Hour)
	expectNoMarkers(t, "the attempts", fmt.Sprint(s.Attempts(s.hook)), []string{pathMarker, queryMarker})
	expect(t, "logs left to mask", s.Count(`SELECT count(*) FROM redial.unmasked_attempts`), 0)

	urlAfter := func(target string, secret *bool) string {
		return s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + target), SecretUrl: secret}).GetUrl()[len(s.receiver.URL):]
	}
	expect(t, "a new path", urlAfter("/a", nil), "/********")
	expect(t, "a URL that is made readable", urlAfter("/a?code=1", new(false)), "/a?code=1")
	expect(t, "the same written back", urlAfter("/a?code=1", nil), "/a?code=1")
	expect(t, "another that looks like a key", urlAfter("/a?code=2", nil), "/********")
}

func TestSecretURLsThatTheReleaseStoredAreHiddenWithTheirAttempts(t *testing.T) {
	t.Parallel()
	const target, copies = "/" + pathMarker + "?token=" + queryMarker, 1100 // More than two batches.
	database := testenv.EmptyDatabase(t)
	node, old := testenv.Released(t).Serve(t, database)
	putScenePolicies(t, old)
	failing, working := newSubscriber(t, old, "failing", nil), newSubscriber(t, old, "working", nil)
	edited, plain := newSubscriber(t, old, "edited", nil), newSubscriber(t, old, "plain", nil)
	echoTarget(failing.receiver, http.StatusNotFound)
	targets := echoTarget(working.receiver, http.StatusOK)
	for s, target := range map[*subscriber]string{failing: target, working: target, edited: target, plain: "/readable"} {
		s.edit(old, &redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + target)})
		s.publish(old, 1)
		s.awaitAttempts(old, 1)
	}
	<-targets
	edited.edit(old, &redialv1.UpdateWebhookRequest{Url: &edited.receiver.URL})
	create := &redialv1.CreateWebhookRequest{OrganizationId: "plain", RequestId: "r1", Url: plain.receiver.URL + target, Events: []string{"*"}}
	created := testenv.Call(t, old.Webhooks.CreateWebhook, create).GetWebhook().GetId()
	node.Stop(syscall.SIGTERM)

	key := keyring.NewKey()
	_, err := app.Reencrypt(t.Context(), database, []string{key, testenv.EncryptionKey}, slog.New(slog.DiscardHandler))
	expect(t, "re-encrypting", err, nil)
	db, err := pgx.Connect(t.Context(), database)
	expect(t, "connecting", err, nil)
	defer db.Close(t.Context())
	copied, err := db.Exec(t.Context(), `
		INSERT INTO redial.failed_attempts
		SELECT (json_populate_record(f, json_build_object('id', left(f.id::text, 28) || lpad(n::text, 8, '0'), 'error', 'malformed: ' || $2))).*
		FROM redial.failed_attempts f, generate_series(1, $1::int) n WHERE f.url LIKE '%token=%'`, copies, target)
	expect(t, "copying", err, nil)
	expect(t, "copies of an attempt that the start has not touched", copied.RowsAffected(), copies)

	env := testenv.New(t, func(c *app.Config) { c.DatabaseURL, c.EncryptionKeys = database, []string{key} })
	env.Sweep()
	expectNoMarkers(t, "the dump", testenv.Dump(t, database), []string{pathMarker, queryMarker})
	expect(t, "the URL", env.Webhook(working.hook).GetUrl(), working.receiver.URL+"/********")
	expect(t, "an old answer", env.Attempts(working.hook)[0].GetResponseBody(), "You asked for ********")
	expect(t, "an ordinary URL", env.Attempts(plain.hook)[0].GetUrl(), plain.receiver.URL+"/readable")
	expect(t, "the webhook of a repeated request", testenv.Call(t, env.Webhooks.CreateWebhook, create).GetWebhook().GetId(), created)
	working.publish(env.API, 1)
	expect(t, "what the receiver is asked for", <-targets, target)
}
