package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// readmeReceiver is where the README sends its webhooks. The tests put their own receiver there.
const readmeReceiver = "http://127.0.0.1:9000"

func TestREADMEExamplesEndInAWebhook(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, prepare := range map[string]func(t *testing.T, source string) *exec.Cmd{
		"curl":       nil, // It comes first in every case.
		"go":         goProgram,
		"typescript": typeScriptProgram,
		"buf":        bufScript,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, "curl")
			env, receiver := testenv.New(t), testenv.NewReceiver(t)
			published := 0
			publish := func(cmd *exec.Cmd) {
				output := testenv.Run(t, withServer(cmd, env.URL))
				published++
				events := testenv.Call(t, env.Events.ListEvents, &redialv1.ListEventsRequest{}).GetEvents()
				if len(events) != published {
					t.Fatalf("got %d events, want %d, after this output:\n%s", len(events), published, output)
				}
				checkWebhook(t, receiver.WaitFor(published)[published-1], events[0].GetId())
			}

			curl := example(t, "README.md", "curl")
			if !strings.Contains(curl, readmeReceiver) {
				t.Fatalf("the curl example has no webhook at %s", readmeReceiver)
			}
			publish(script(strings.ReplaceAll(curl, readmeReceiver, receiver.URL)))
			if prepare != nil {
				publish(prepare(t, example(t, "README.md", name)))
			}
		})
	}
}

func checkWebhook(t *testing.T, request testenv.Request, eventID string) {
	t.Helper()
	var body struct {
		Type string
		Data json.RawMessage
	}
	if err := json.Unmarshal(request.Body, &body); err != nil {
		t.Fatal(err)
	}
	if request.ID != eventID || body.Type != "invoice.paid" || string(body.Data) != `{"invoice":42}` {
		t.Errorf("got webhook %s with the body %s, want %s, which pays invoice 42", request.ID, request.Body, eventID)
	}
}

func script(source string) *exec.Cmd { return exec.Command("sh", "-euc", source) }

func bufScript(t *testing.T, source string) *exec.Cmd {
	t.Helper()
	cmd := script(source)
	cmd.Env = append(cmd.Environ(), "PATH="+filepath.Dir(testenv.NodeTool(t, "buf"))+":"+os.Getenv("PATH"))
	return cmd
}

func goProgram(t *testing.T, source string) *exec.Cmd {
	t.Helper()
	sources, _ := filepath.Glob("../sdk/*.go") // Only a malformed pattern is an error.
	testenv.DependOn(t, sources...)
	return exec.Command("go", "run", writeFile(t, t.TempDir(), "main.go", source))
}

// typeScriptProgram makes a project outside the checkout that has only the packed SDK, and
// checks the program, and all of the package's declarations, with the strict compiler.
func typeScriptProgram(t *testing.T, source string) *exec.Cmd {
	t.Helper()
	tsc, project := testenv.NodeTool(t, "tsc"), t.TempDir()
	writeFile(t, project, "package.json", `{"type": "module"}`)
	installSDK(t, project)
	writeFile(t, project, "main.ts", source)
	writeFile(t, project, "receiver.ts", `export * from "@redial-webhooks/sdk/receiver"; export * from "@redial-webhooks/sdk/testing";`)
	testenv.Run(t, command(project, tsc, "--strict", "--module", "nodenext", "--target", "es2022", "main.ts", "receiver.ts"))
	return command(project, "node", "--import", "./receiver.js", "main.js")
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
