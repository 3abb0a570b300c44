package e2e

import (
	"strings"
	"syscall"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// expectFailure runs a command on a database, and returns the output with which it failed.
func expectFailure(t *testing.T, build testenv.Build, database string, args ...string) string {
	t.Helper()
	p := testenv.Start(t, build.Command([]string{
		"REDIAL_DATABASE_URL=" + database, "REDIAL_LISTEN=127.0.0.1:0", "REDIAL_ALLOW_NETWORKS=127.0.0.0/8",
		"REDIAL_ADMIN_KEY=" + testenv.AdminKey, "REDIAL_ENCRYPTION_KEY=" + testenv.EncryptionKey,
	}, args...))
	testenv.Eventually(t, strings.Join(args, " ")+" to end", p.Exited)
	expect(t, "it has failed", p.Stop(syscall.SIGTERM) != 0, true)
	return p.Output.String()
}

func TestABreakingMigrationIsRefusedUntilTheNodesHaveStopped(t *testing.T) {
	t.Parallel()
	withEachRelease(t, func(t *testing.T, release testenv.Build) {
		old := newReleasedNode(t, release)
		admin := openSQLSession(t, old.database)
		const version = `SELECT max(version_id) FROM redial.migrations`
		before := admin.count(version)

		for _, command := range []string{"migrate", "serve"} {
			expectMention(t, expectFailure(t, testenv.Current(t), old.database, command), "an older release is running", "stop every node")
		}
		expect(t, "the schema's version", admin.count(version), before)
		old.attempt(200)

		old.process.Stop(syscall.SIGKILL)
		upgraded, _ := testenv.Current(t).Serve(t, old.database)
		expectMention(t, upgraded.Output.String(), "msg=migrating version=19 file=0019_one_version.sql")
	})
}

func TestTheReleasesRefuseAMigratedDatabaseAndChangeNothing(t *testing.T) {
	t.Parallel()
	withEachRelease(t, func(t *testing.T, release testenv.Build) {
		s := newScene(t, "once")
		s.Node.Stop()
		database := s.Config.DatabaseURL
		openSQLSession(t, database).run(`SELECT redial.publish('acme', 'order.paid')`)
		before := testenv.Dump(t, database)

		expectMention(t, expectFailure(t, release, database, "serve"), `"key_id" does not exist`)
		expectMention(t, expectFailure(t, release, database, "keys", "reencrypt"), `"key_id" does not exist`)

		expect(t, "requests", len(s.receiver.Requests()), 0)
		expect(t, "the database is as it was", testenv.Dump(t, database) == before, true)
	})
}

func TestMigrationsOutlastTheDatabasesTimeoutsAndLogTheirNotices(t *testing.T) {
	t.Parallel()
	// Migration 7 waits for a snapshot outside a transaction, and migration 5 for a lock inside one.
	for name, obstacle := range map[string]string{
		"a snapshot": `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`,
		"a lock":     `BEGIN; LOCK TABLE redial.nodes IN ACCESS SHARE MODE`,
	} {
		for route, pooled := range map[string]bool{"direct": false, "pooled": true} {
			t.Run(name+" "+route, func(t *testing.T) {
				t.Parallel()
				database := testenv.EmptyDatabase(t)
				testenv.Run(t, testenv.FirstRelease(t).Command([]string{"REDIAL_DATABASE_URL=" + database}, "migrate"))
				slow, admin := openSQLSession(t, database), openSQLSession(t, database)
				admin.run(`
					DO $$ BEGIN
						EXECUTE format('ALTER DATABASE %I SET statement_timeout = 2000', current_database());
						EXECUTE format('ALTER DATABASE %I SET lock_timeout = 1000', current_database());
						EXECUTE format('ALTER DATABASE %I SET idle_in_transaction_session_timeout = 500', current_database());
					END $$;
					CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'at %', new.version_id; RETURN new; END $$;
					CREATE TRIGGER report BEFORE INSERT ON redial.migrations FOR EACH ROW EXECUTE FUNCTION report()`)
				slow.run(obstacle)
				if pooled {
					database = testenv.PgBouncer(t, database, 4)
				}

				upgrade := testenv.Start(t, testenv.Command(t, []string{"REDIAL_DATABASE_URL=" + database}, "migrate"))
				testenv.Eventually(t, "the migration to wait past the timeouts", func() bool {
					return upgrade.Exited() || admin.count(`SELECT count(*) FROM pg_stat_activity
						WHERE datname = current_database() AND wait_event_type = 'Lock' AND query_start < now() - interval '2.5 seconds'`) > 0
				})
				slow.run(`COMMIT`)

				upgrade.WaitForOutput("The schema is up to date")
				expectMention(t, upgrade.Output.String(), `notice="at 18"`)
			})
		}
	}
}

// The first release knew no audit log, and could run on the schema of the second.
func TestTheUpgradeMendsTheAuditLogThatTheFirstReleaseIgnored(t *testing.T) {
	t.Parallel()
	n := newReleasedNode(t, testenv.Released(t))
	n.CreateOrganization("globex")
	logged, _ := n.CreateWebhook("acme", n.receiver.URL)
	n.SetStatus(logged, "paused")
	n.SetStatus(n.hook, "paused")
	pausedBy := n.Webhook(logged).GetPausedBy()
	n.process.Stop(syscall.SIGTERM)
	n.process, n.API = testenv.FirstRelease(t).Serve(t, n.database)
	n.SetStatus(n.hook, "active")
	n.SetStatus(n.hook, "paused")
	testenv.Call(t, n.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "globex"})
	admin := openSQLSession(t, n.database)
	testenv.Eventually(t, "the erasure", func() bool { return admin.count(`SELECT count(*) FROM redial.organizations WHERE id = 'globex'`) == 0 })
	n.process.Stop(syscall.SIGTERM)

	s := n.addCurrentNode()

	expect(t, "who made the logged pause", s.Webhook(logged).GetPausedBy(), pausedBy)
	expect(t, "who made the other", s.Webhook(n.hook).GetPausedBy(), "")
	expect(t, "entries of the erased organization", s.Count(`SELECT count(*) FROM redial.audit_entries WHERE organization_id = 'globex'`), 0)
}
