// Package terminal makes text fit to be shown on a terminal: it disarms what users and
// receivers wrote, and adds colour when standard output is a terminal and NO_COLOR is
// not set. Start at [Escape].
package terminal

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/fatih/color"
)

// Escape returns text as one line that cannot move the cursor, recolour the screen or
// reorder its neighbours. It writes JSON's escapes, so compact JSON keeps its meaning.
func Escape(text string) string {
	var line strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			line.WriteString(`\n`)
		case r == '\r':
			line.WriteString(`\r`)
		case r == '\t':
			line.WriteString(`\t`)
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			fmt.Fprintf(&line, `\u%04x`, r)
		default:
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Block is [Escape] for text of several lines, each of which it puts after a margin.
func Block(margin, text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, margin+Escape(strings.TrimRight(line, "\r\n")))
	}
	return strings.Join(lines, "\n")
}

// Bold sets text off as a heading.
func Bold(text string) string { return color.New(color.Bold).Sprint(text) }

// Faint plays text down.
func Faint(text string) string { return color.New(color.Faint).Sprint(text) }

// Status colours a status by how good it is as news, and returns any other word as it is.
func Status(word string) string {
	switch word {
	case "active", "delivered", "done", "verified":
		return color.GreenString(word)
	case "degraded", "pending", "queued", "running":
		return color.YellowString(word)
	case "failed", "paused", "skipped", "unverified":
		return color.RedString(word)
	}
	return word
}
