// Package typescript runs the TypeScript SDK's tests, which need a real server and PostgreSQL.
package typescript

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

const sdk = "../../sdk/typescript"

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// TestNode gives each file under sdk/typescript/test a server and an empty database of its own.
func TestNode(t *testing.T) {
	testenv.DependOn(t, sdk+"/src", sdk+"/test", "../../package-lock.json")
	testenv.Run(t, exec.Command(testenv.NodeTool(t, "tsc"), "--project", sdk))
	files, err := filepath.Glob(sdk + "/test/*.test.ts")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no test files: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".test.ts")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t)
			cmd := exec.Command("node", "--test", "--test-reporter=spec", "--test-timeout=600000", "build/test/"+name+".test.js")
			cmd.Dir = sdk
			cmd.Env = append(cmd.Environ(), "REDIAL_URL="+env.URL, "REDIAL_API_KEY="+testenv.AdminKey,
				"REDIAL_DATABASE_URL="+env.Config.DatabaseURL, "DATABASE_URL="+testenv.EmptyDatabase(t))
			t.Log(testenv.Run(t, cmd))
		})
	}
}
