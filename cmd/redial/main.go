// Redial sends a company's webhooks: signed, retried, watched and replayable.
// Run "redial --help" for its commands.
package main

import (
	"os"

	"github.com/redial-webhooks/redial/internal/cli"
)

func main() { os.Exit(cli.Main()) }
