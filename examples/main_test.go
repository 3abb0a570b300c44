// Package examples tests what a newcomer copies, against a real server: the receivers in
// this folder and the examples in the README.
package examples

import (
	"os"
	"os/exec"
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
