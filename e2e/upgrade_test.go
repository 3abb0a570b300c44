package e2e

import (
	"flag"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// The stored database is what a node of the first schema version left when it was killed:
// one webhook has retries pending, and the other is part of the way through a replay.
const (
	storedDatabase = "testdata/first-schema.sql"
	storedSecret   = "whsec_c3RvcmVkLWJlZm9yZS10aGUtdXBncmFkZQ=="
	storedEvents   = 6
	storedURL      = "http://receiver.invalid"
)

var storeDatabase = flag.Bool("store-database", false,
	"write "+storedDatabase+" anew; once a schema has been released, its dump must stay as it is")

func TestADatabaseOfTheFirstSchemaVersionFinishesItsWork(t *testing.T) {
	t.Parallel()
	if *storeDatabase {
		writeStoredDatabase(t)
	}
	dump, err := os.ReadFile(storedDatabase)
	if err != nil {
		t.Fatal(err)
	}
	receiver := testenv.NewReceiver(t)
	env := testenv.New(t, func(c *app.Config) {
		c.DatabaseURL = testenv.Restore(t, strings.ReplaceAll(string(dump), storedURL, receiver.URL))
		c.Now = func() time.Time { return opening.Add(2 * time.Hour) }
	})
	env.Clock.Set(opening.Add(2 * time.Hour))
	env.Settle()

	hooks := testenv.Call(t, env.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: "acme"}).GetWebhooks()
	if len(hooks) != 2 {
		t.Fatalf("got webhooks %v, want two", hooks)
	}
	replaying, retrying := &scene{Env: env, t: t, hook: hooks[0].GetId()}, &scene{Env: env, t: t, hook: hooks[1].GetId()}
	retrying.expectDeliveries(slices.Repeat([]string{"publish delivered after 2"}, storedEvents)...)
	replaying.expectDeliveries(slices.Repeat([]string{"publish failed exhausted after 1", "replay delivered after 1"}, storedEvents)...)
	expect(t, "the replay's status", replaying.replays()[0].GetStatus(), "done")
	expect(t, "requests", len(receiver.Requests()), 2*storedEvents)
	for _, request := range receiver.Requests() {
		expect(t, "verification", request.Verify(storedSecret), nil)
		expectMention(t, string(request.Body), `{"order": 42}`)
	}

	retrying.publish()
	expect(t, "requests after one more event", len(receiver.Requests()), 2*storedEvents+2)
}

func writeStoredDatabase(t *testing.T) {
	retrying := newScene(t, "hourly", http.StatusServiceUnavailable)
	replaying := retrying.another("acme", "once", http.StatusServiceUnavailable)
	for _, s := range []*scene{retrying, replaying} {
		testenv.Call(t, s.Webhooks.RotateWebhookSecret, &redialv1.RotateWebhookSecretRequest{WebhookId: s.hook, Secret: storedSecret, Overlap: durationpb.New(0)})
	}
	replaying.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(2))})
	retrying.publishMany(storedEvents)
	retrying.SettleMail()
	release := replaying.stall()
	defer release(http.StatusOK)
	replaying.arrivals()
	replaying.startReplay(&redialv1.CreateWebhookReplayRequest{})
	replaying.awaitArrivals(2)
	expect(t, "the stored replay's status", replaying.replays()[0].GetStatus(), "running")

	// The longer URL goes first, in case the other is a prefix of it.
	urls := []string{retrying.receiver.URL, replaying.receiver.URL}
	slices.Sort(urls)
	dump := strings.NewReplacer(urls[1], storedURL, urls[0], storedURL).Replace(testenv.Dump(t, retrying.Config.DatabaseURL))
	if err := os.WriteFile(storedDatabase, []byte(dump), 0o644); err != nil {
		t.Fatal(err)
	}
}

const newerSchema = `
	CREATE TABLE redial.novelties (id bigint PRIMARY KEY);
	INSERT INTO redial.migrations (version_id, is_applied) VALUES (9999, true);
	INSERT INTO redial.river_migration (line, version) VALUES ('main', 9999)`

func TestANodeKeepsWorkingWhenANewerOneAddsToTheSchema(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	work := func() {
		t.Helper()
		s.receiver.Answer(http.StatusServiceUnavailable, http.StatusOK)
		s.enqueue(1)
		testenv.Eventually(t, "the first attempt", func() bool { return s.latest().GetAttemptCount() == 1 })
		s.startReplay(&redialv1.CreateWebhookReplayRequest{})
		testenv.Eventually(t, "the replay to end", func() bool { return s.replays()[0].GetStatus() == "done" })
		expect(t, "events that the replay delivered", s.replays()[0].GetDelivered(), 1)
		expect(t, "the newest attempt", s.Attempts(s.hook)[0].GetStatus(), "delivered")
		s.update(&redialv1.UpdateWebhookRequest{Description: new("edited")})
		s.Sweep()
	}
	work() // From here on, the node has its statements prepared.

	execute := func(sql string) {
		t.Helper()
		if _, err := s.Node.DB.General.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	for _, table := range []string{"organizations", "webhooks", "lanes", "events", "queue", "owed", "ended_deliveries", "failed_attempts", "replays", "outbox", "nodes", "river_job"} {
		execute(`ALTER TABLE redial.` + table + ` ADD COLUMN novelty text NOT NULL DEFAULT 'new'`)
	}
	execute(newerSchema)
	work()
	s.restart()
	work()

	if log := s.Log.String(); strings.Contains(log, "SQLSTATE") {
		t.Errorf("statements failed:\n%s", log)
	}
}

func TestMigrateCommandCreatesTheSchemaAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	url := testenv.EmptyDatabase(t)
	for range 2 {
		expectMention(t, testenv.Run(t, testenv.Command(t, []string{"REDIAL_DATABASE_URL=" + url}, "migrate")), "up to date")
	}
	expectMention(t, testenv.Dump(t, url), "CREATE TABLE redial.queue", "CREATE TABLE redial.river_job")
}
