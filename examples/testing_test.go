package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

const testingPage = "docs/publishers/testing.md"

func TestTheTestingPagesGoTestsPass(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.DependOn(t, "../sdk/sdktest")
	file := writeFile(t, t.TempDir(), "billing_test.go", example(t, testingPage, "go"))
	if output := testenv.Run(t, exec.Command("go", "test", "-v", "-vet=off", file)); strings.Count(output, "--- PASS") != 2 {
		t.Errorf("want two tests that pass, and got:\n%s", output)
	}
}

func TestTheTestingPagesScriptUsesAThrowawayServer(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Program(t, "jq")
	cmd := script(example(t, testingPage, "throwaway"))
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Environ(), "PATH="+filepath.Dir(testenv.Binary(t))+":"+os.Getenv("PATH"))
	if output := testenv.Run(t, cmd); !strings.Contains(output, "acme") {
		t.Errorf("no organization was made:\n%s", output)
	}
}
