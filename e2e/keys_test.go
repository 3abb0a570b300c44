package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestGeneratedKeysStartANode(t *testing.T) {
	t.Parallel()
	generate := func() []string { return strings.Fields(testenv.Run(t, testenv.Command(t, nil, "keys", "generate"))) }
	variables, others := generate(), generate()
	if len(variables) != 2 || variables[0] == others[0] || variables[1] == others[1] {
		t.Fatalf("got %v and then %v, want two fresh keys each time", variables, others)
	}
	_, api := testenv.Serve(t, testenv.Database(t), variables...)
	api.As(strings.TrimPrefix(variables[0], "REDIAL_ADMIN_KEY=")).CreateOrganization("acme")
}

func TestSecretsAreReencryptedWhileANodeServes(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	next := keyring.NewKey()
	s.Config.EncryptionKeys = []string{next, testenv.EncryptionKey}
	s.restart()
	variables := func(keys ...string) []string {
		return []string{"REDIAL_DATABASE_URL=" + s.Config.DatabaseURL, "REDIAL_ENCRYPTION_KEY=" + strings.Join(keys, ", ")}
	}

	refusal, err := testenv.Command(t, variables(next), "keys", "reencrypt").CombinedOutput()
	expect(t, "re-encrypting without the old key fails", err != nil, true)
	expectMention(t, string(refusal), "REDIAL_ENCRYPTION_KEY lacks the key", "redial keys reencrypt")

	events := s.enqueue(200)
	for _, want := range []string{"re-encrypted: 1.", "re-encrypted: 0."} {
		expectMention(t, testenv.Run(t, testenv.Command(t, variables(s.Config.EncryptionKeys...), "keys", "reencrypt")), want)
		events = append(events, s.publish())
	}
	s.Config.EncryptionKeys = []string{next}
	s.restart()
	events = append(events, s.publish())

	expectSet(t, "events that arrived", s.arrivals(), events...)
	for _, request := range s.receiver.Requests() {
		expect(t, "verification", request.Verify(s.secret), nil)
	}
}

func TestReencryptReachesAnEmbeddedDatabaseWhetherOrNotItsNodeRuns(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	dir, next := "REDIAL_DATA_DIR="+t.TempDir(), keyring.NewKey()
	reencrypt := func(keys string) string {
		return testenv.Run(t, testenv.Command(t, []string{dir, "REDIAL_ENCRYPTION_KEY=" + keys}, "keys", "reencrypt"))
	}
	node, api := testenv.Serve(t, "", dir)
	api.CreateOrganization("acme")
	api.CreateWebhook("acme", testenv.NewReceiver(t).URL)

	expectMention(t, reencrypt(next+","+testenv.EncryptionKey), "re-encrypted: 1.")
	expect(t, "the node's exit code", node.Stop(syscall.SIGTERM), 0)
	expectMention(t, reencrypt(testenv.EncryptionKey+","+next), "re-encrypted: 1.")
}

func TestOfTwoNodesWithDifferentKeysOnlyOneStarts(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.EmptyDatabase(t)
	var nodes []*testenv.Process
	for range 2 {
		nodes = append(nodes, testenv.Start(t, testenv.Command(t, []string{
			"REDIAL_DATABASE_URL=" + database, "REDIAL_ADMIN_KEY=" + testenv.AdminKey, "REDIAL_ENCRYPTION_KEY=" + keyring.NewKey(),
		}, "serve", "--listen", "127.0.0.1:0")))
	}

	testenv.Eventually(t, "one node to give up", func() bool { return nodes[0].Exited() || nodes[1].Exited() })
	if nodes[1].Exited() {
		slices.Reverse(nodes)
	}
	nodes[0].WaitForOutput("REDIAL_ENCRYPTION_KEY does not match that of a running node")
	expect(t, "the other has exited", nodes[1].Exited(), false)
}
