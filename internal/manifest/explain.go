package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// notText matches what YAML's reader refuses without giving a position. A byte that is not
// UTF-8 matches U+FFFD.
var notText = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x84\x86-\x9F\x{FFFD}-\x{FFFF}]`)

// slips are common causes of syntax errors, for which the library's message is no help.
var slips = []struct {
	line        *regexp.Regexp
	advice      string
	noticedLate bool // The library may fail only a line or two further on.
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs", false},
	{regexp.MustCompile(`(^ *|[:-])\x{A0}`), "replace the no-break space by a plain one", true},
	{regexp.MustCompile(`^\s*/[/*]`), "a comment begins with #", true},
	{regexp.MustCompile("^```"), "remove the Markdown fence", false},
	{regexp.MustCompile(`[\s\[,]\*([\s\],]|$)|[\[{].*\$\{`), `write "*" and "${NAME}" in quotes`, false},
	{regexp.MustCompile(`: !`), "write a value that begins with ! in quotes", false},
}

// explainYAML gives a syntax error its line and, for a common slip, the remedy.
func explainYAML(text []byte, err error) *Fault {
	const invalid = "this is not valid YAML: "
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Fault{1, invalid + err.Error()}
	}
	problem, line := invalid+failure.Message, failure.Mark.Line
	if at := notText.FindIndex(text); line == 0 && at != nil {
		return &Fault{lineAt(text, at[0]), problem + "; save the file as UTF-8, with no control characters"}
	}
	// A key or a quote that does not end is noticed late, and its start is the place to look.
	if strings.Contains(failure.ContextMsg, "simple key") || strings.Contains(failure.ContextMsg, "quoted scalar") {
		line = failure.ContextMark.Line
	}
	lines := bytes.Split(bytes.TrimRight(text, "\n"), []byte("\n"))
	line = min(max(line, 1), len(lines))
	for n := line; n >= max(line-2, 1); n-- {
		for _, slip := range slips {
			if (n == line || slip.noticedLate) && slip.line.Match(lines[n-1]) {
				return &Fault{n, problem + "; " + slip.advice}
			}
		}
	}
	return &Fault{line, problem}
}
