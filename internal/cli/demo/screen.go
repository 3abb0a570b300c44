package demo

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redial-webhooks/redial/internal/mail/mailsink"
	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A screen prints in a goroutine of its own, so that a slow terminal delays no delivery.
type screen struct {
	lines   chan string
	stop    chan struct{}
	dropped atomic.Int64
}

func newScreen(out io.Writer) *screen {
	s := &screen{lines: make(chan string, 1024), stop: make(chan struct{})}
	go func() {
		defer close(s.stop)
		for line := range s.lines {
			fmt.Fprintln(out, line)
			if n := s.dropped.Swap(0); n > 0 {
				fmt.Fprintf(out, "  (%d attempts came too fast to be shown)\n", n)
			}
		}
	}()
	return s
}

func (s *screen) close() {
	close(s.lines)
	<-s.stop
}

func (s *screen) heading(text string) { s.lines <- "\n" + terminal.Bold(text) }

func (s *screen) say(format string, args ...any) { s.lines <- "  " + fmt.Sprintf(format, args...) }

// attempt never blocks.
func (s *screen) attempt(a webhook.Attempt, next webhook.Decision) {
	try, answer := string(a.Trigger), string(a.Failure)
	if a.Trigger == webhook.TriggerPublish {
		try = fmt.Sprint("try ", a.Number)
	}
	if a.StatusCode != 0 {
		answer = strconv.Itoa(int(a.StatusCode))
	}
	outcome := terminal.Status(string(a.Status()))
	switch next.Status {
	case webhook.Pending:
		outcome += fmt.Sprint(", retry in ", next.RetryAt.Sub(a.AttemptedAt).Round(100*time.Millisecond))
	case webhook.Failed:
		outcome += ", given up"
	default:
	}
	select {
	case s.lines <- fmt.Sprintf("  %s %-14s %-6s %s %s", terminal.Faint(a.EventID), a.EventType, try, answer, outcome):
	default:
		s.dropped.Add(1)
	}
}

func (s *screen) mail(m mailsink.Message, inFull bool) {
	text := fmt.Sprintf("Email to %s: %s", terminal.Escape(strings.Join(m.To, ", ")), terminal.Bold(terminal.Escape(m.Subject)))
	if inFull {
		text += "\n" + terminal.Faint(terminal.Block("  | ", m.Text))
	}
	s.say("%s", text)
}
