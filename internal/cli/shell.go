package cli

import (
	"regexp"
	"strings"
)

var plainShellWord = regexp.MustCompile(`^\w[\w.:/@+-]*$`)

// shellFlag writes a flag for a command that the user will paste into a shell. An
// organization's id may hold any of the shell's own characters, or begin with a dash.
func shellFlag(name, value string) string {
	if plainShellWord.MatchString(value) {
		return "--" + name + " " + value
	}
	return "--" + name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
