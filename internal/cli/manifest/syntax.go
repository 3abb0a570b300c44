package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"

	"go.yaml.in/yaml/v3"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// MaxBytes is the limit on a file's size, also once its aliases are expanded.
const MaxBytes = 64 << 20

// parse returns the documents in a text, or the fault in its syntax.
func parse(text []byte) ([]*yaml.Node, *Fault) {
	// The YAML library refuses some valid JSON, such as an emoji written as two escapes.
	notJSON := webhook.JSONSyntaxError(text)
	if notJSON == nil {
		return parseJSON(text)
	}
	documents, err := parseYAML(text)
	switch {
	case err == nil:
		keepLoneTags(text, documents)
		return documents, checkAliases(documents)
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return nil, &Fault{lineAt(text, int(notJSON.Offset)-1), "this is not valid JSON: " + notJSON.Error()}
	}
	return nil, explainYAML(text, err)
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document.Content...)
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// slips are common causes of syntax errors, for which the library's message is no help.
var slips = []struct {
	line        *regexp.Regexp
	advice      string
	noticedLate bool // The library may fail only a line or two further on.
}{
	{regexp.MustCompile(`[\x00\x{FFFD}]`), "save the file as UTF-8", false}, // A byte that is not UTF-8 matches U+FFFD.
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs", false},
	{regexp.MustCompile(`(^ *|[:-])\x{A0}`), "replace the no-break space by a plain one", true},
	{regexp.MustCompile(`^\s*/[/*]`), "a comment begins with #", true},
	{regexp.MustCompile("^```"), "remove the Markdown fence", false},
	{regexp.MustCompile(`[\s\[,]\*([\s\],]|$)|[\[{].*\$\{`), `write "*" and "${NAME}" in quotes`, false},
	{regexp.MustCompile(`: !`), "write a value that begins with ! in quotes", false},
}

// explainYAML finds the line of a syntax error. The library gives the line on which the
// enclosing block began, or none, so the search is for the shortest start of the text
// that fails in the same way.
func explainYAML(text []byte, err error) *Fault {
	lines := bytes.SplitAfter(text, []byte("\n"))
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, partErr := parseYAML(bytes.Join(lines[:i+1], nil))
		return partErr != nil && partErr.Error() == err.Error()
	})
	problem := "this is not valid YAML: " + yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	for i := index; i >= max(index-2, 0); i-- {
		for _, slip := range slips {
			if (i == index || slip.noticedLate) && slip.line.Match(lines[i]) {
				return &Fault{i + 1, problem + "; " + slip.advice}
			}
		}
	}
	return &Fault{index + 1, problem}
}

// keepLoneTags tags the scalars that begin with a ! and a space. The library drops such a !
// without a trace, which would turn `filter: ! data.test` into its opposite.
func keepLoneTags(text []byte, documents []*yaml.Node) {
	marks := make(map[[2]int]bool) // By line and column.
	line, column := 1, 0
	for _, r := range string(text) {
		column++
		switch r {
		case '\n':
			line, column = line+1, 0
		case '!':
			marks[[2]int{line, column}] = true
		}
	}
	var visit func([]*yaml.Node)
	visit = func(nodes []*yaml.Node) {
		for _, node := range nodes {
			if node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 && marks[[2]int{node.Line, node.Column}] {
				node.Tag = "!lone"
			}
			visit(node.Content)
		}
	}
	visit(documents)
}

// checkAliases refuses an alias that contains itself, and aliases that expand past [MaxBytes].
func checkAliases(documents []*yaml.Node) (fault *Fault) {
	const counting = -1
	sizes := make(map[*yaml.Node]int) // Of the nodes that have an anchor.
	var sizeOf func(*yaml.Node) int
	sizeOf = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			if sizes[node.Alias] == counting && fault == nil {
				fault = &Fault{node.Line, "*" + node.Value + " stands inside its own anchor"}
			}
			return sizes[node.Alias]
		}
		if node.Anchor != "" {
			sizes[node] = counting
		}
		size := len(node.Value) + 1
		for _, child := range node.Content {
			size += sizeOf(child)
			if size > MaxBytes && fault == nil {
				fault = &Fault{child.Line, "with its aliases expanded, the file is over the limit of 64 MiB"}
			}
		}
		if node.Anchor != "" {
			sizes[node] = size
		}
		return size
	}
	sizeOf(&yaml.Node{Content: documents})
	return fault
}

// parseJSON reads valid JSON into the nodes that YAML would give.
func parseJSON(text []byte) ([]*yaml.Node, *Fault) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	root := new(yaml.Node)
	open := []*yaml.Node{root}
	for line, offset := 1, int64(0); ; {
		token, err := decoder.Token()
		if err != nil { // The text is valid, so this is its end.
			return root.Content, nil
		}
		consumed := text[offset:decoder.InputOffset()]
		line, offset = line+bytes.Count(consumed, []byte("\n")), decoder.InputOffset()
		if !bytes.Equal(consumed, bytes.ToValidUTF8(consumed, nil)) {
			return nil, &Fault{line, "this is not valid UTF-8; save the file as UTF-8"}
		}
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			node.Kind = yaml.SequenceNode
		default:
			if value, ok := token.(string); ok {
				node.Tag, node.Value = "!!str", value
			} else {
				node.Value = string(bytes.TrimLeft(consumed, " \t\r\n,:"))
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}
