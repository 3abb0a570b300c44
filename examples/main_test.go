// Package examples tests what a newcomer copies, against a real server: the receivers in
// this folder and the examples in the README and the docs.
package examples

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// command prepares a run of a program in a folder.
func command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	return cmd
}

// withServer gives a program the URL of a server and its admin key.
func withServer(cmd *exec.Cmd, url string) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), "REDIAL_URL="+url, "REDIAL_API_KEY="+testenv.AdminKey)
	return cmd
}

// example returns the fenced block that follows <!-- example: name --> on a page of the checkout.
func example(t *testing.T, page, name string) string {
	t.Helper()
	text, err := os.ReadFile("../" + page)
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?ms)^<!-- example: "+name+" -->\\s*^```\\w*\n(.*?)^```").FindAllSubmatch(text, -1)
	if len(blocks) != 1 {
		t.Fatalf("%s has %d examples named %s, want 1", page, len(blocks), name)
	}
	return string(blocks[0][1])
}

// installSDK packs the TypeScript SDK, and installs it and the project's own dependencies.
func installSDK(t *testing.T, project string) {
	t.Helper()
	testenv.NodeTool(t, "tsc")
	testenv.DependOn(t, "../sdk/typescript/src", "../sdk/typescript/package.json")
	testenv.Run(t, command("..", "npm", "pack", "--workspace", "sdk/typescript", "--pack-destination", project))
	testenv.Run(t, command(project, "sh", "-c", "npm install --prefer-offline --ignore-scripts --no-audit --no-fund ./*.tgz"))
}
