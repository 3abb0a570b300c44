package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/redial-webhooks/redial/internal/terminal"
)

// consent holds the flag of every command that asks before it acts.
type consent struct {
	Yes bool `short:"y" help:"Go ahead without asking."`
}

// confirm returns nil if the user agrees. A script must say so with --yes, since what is
// on its standard input was not meant as an answer.
func (c consent) confirm(ctx context.Context, format string, args ...any) error {
	if c.Yes {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fail(exitInvalid, "there is no terminal to ask on; add --yes to go ahead")
	}
	fmt.Fprint(os.Stderr, terminal.Escape(fmt.Sprintf(format, args...)), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("stopped, as you asked")
		}
		return nil
	}
}
