package examples

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestThePullExamplesPrintAndAcknowledgeAnEvent(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, prepare := range map[string]func(t *testing.T, source string) *exec.Cmd{
		"curl": func(t *testing.T, source string) *exec.Cmd {
			testenv.Program(t, "curl")
			testenv.Program(t, "jq")
			return script(source)
		},
		"go": func(t *testing.T, source string) *exec.Cmd {
			dir := t.TempDir() // The program is built first, since "go run" passes no signal on.
			testenv.Run(t, exec.Command("go", "build", "-o", dir, writeFile(t, dir, "main.go", source)))
			return exec.Command(filepath.Join(dir, "main"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd, env := prepare(t, example(t, "docs/customers/pull.md", name)), testenv.New(t)
			env.CreateOrganization("acme")
			hook, secret := env.CreatePullWebhook("acme")
			cmd = withServer(cmd, env.URL)
			cmd.Env = append(cmd.Env, "WEBHOOK_ID="+hook, "WEBHOOK_SECRET="+secret)
			consumer := testenv.Start(t, cmd)
			defer env.Node.Stop() // That ends the curl that is waiting.

			env.Publish("acme", "invoice.paid", `{"invoice":42}`)
			consumer.WaitForOutput(`invoice\.paid.*\{"invoice":42\}`)
			testenv.Eventually(t, "the ack", func() bool { return env.Deliveries(hook)[0].GetStatus() == "delivered" })
		})
	}
}
