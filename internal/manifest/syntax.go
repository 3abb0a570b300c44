package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"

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
		return documents, checkAliases(documents)
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return nil, &Fault{lineAt(text, int(notJSON.Offset)-1), "this is not valid JSON: " + notJSON.Error()}
	}
	return nil, explainYAML(text, err)
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// version12 matches the directive %YAML 1.2, and what stands between it and its document.
var version12 = regexp.MustCompile(`(?m)^(%YAML[ \t]+1\.)2(\s(?:\s|#.*\n|%.*\n)*---)`)

func parseYAML(text []byte) ([]*yaml.Node, error) {
	// The library reads both versions alike, but lets a file declare only 1.1. The versions
	// differ in what a scalar such as no or 017 means, and that is left to [reader] anyway.
	text = version12.ReplaceAll(text, []byte("${1}1${2}"))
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
		case nil:
			node.Tag, node.Value = "!!null", "null"
		case true, false:
			node.Tag, node.Value = "!!bool", fmt.Sprint(token)
		default:
			node.Tag, node.Value = "!!float", fmt.Sprint(token)
			if _, isText := token.(string); isText {
				node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}
