package portal_test

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A visitor is a browser that runs no script.
type visitor struct {
	t      *testing.T
	client *http.Client
}

func newVisitor(t *testing.T) *visitor {
	jar, _ := cookiejar.New(nil) // It cannot fail.
	client := &http.Client{Jar: jar, Transport: new(http.Transport)}
	t.Cleanup(client.CloseIdleConnections)
	return &visitor{t, client}
}

// visitor returns one who has followed a link.
func (f *fixture) visitor(options ...func(*redialv1.CreatePortalLinkRequest)) *visitor {
	f.t.Helper()
	v := newVisitor(f.t)
	v.get(f.link(options...).GetUrl()).is(http.StatusOK)
	return v
}

// A view is the page on which a request ended up.
type view struct {
	*visitor
	status int
	header http.Header
	url    *url.URL
	body   string
	root   *html.Node
}

func (v *visitor) get(address string) view {
	v.t.Helper()
	return v.do(http.MethodGet, address, nil, nil)
}

func (v *visitor) post(address string, values url.Values) view {
	v.t.Helper()
	return v.do(http.MethodPost, address, values, nil)
}

func (v *visitor) do(method, address string, values url.Values, header http.Header) view {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(values.Encode()))
	v.must(err)
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := v.client.Do(req)
	v.must(err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	v.must(err)
	root, err := html.Parse(bytes.NewReader(body))
	v.must(err)
	return view{v, res.StatusCode, res.Header, res.Request.URL, string(body), root}
}

func (v *visitor) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// is checks the page's status, and that it has some phrases.
func (p view) is(status int, phrases ...string) view {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s has the status %d, want %d: %s", p.url.Path, p.status, status, p.text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			p.t.Fatalf("%q is not on %s: %s", phrase, p.url.Path, p.text())
		}
	}
	return p
}

func (p view) lacks(phrase string) view {
	p.t.Helper()
	if strings.Contains(p.body, phrase) {
		p.t.Errorf("%q is on %s: %s", phrase, p.url.Path, p.text())
	}
	return p
}

func (p view) text() string { return squeeze(textOf(p.root)) }

// find returns the first element of a kind that has a label.
func (p view) find(tag, label string) *html.Node {
	p.t.Helper()
	for n := range p.root.Descendants() {
		if n.Data == tag && squeeze(textOf(n)) == label {
			return n
		}
	}
	p.t.Fatalf("there is no %s %q on %s: %s", tag, label, p.url.Path, p.text())
	return nil
}

func (p view) resolve(reference string) string {
	p.t.Helper()
	address, err := p.url.Parse(reference)
	p.must(err)
	return address.String()
}

func (p view) follow(label string) view {
	p.t.Helper()
	return p.get(p.resolve(attribute(p.find("a", label), "href")))
}

// form returns a button's form, and what it would send as it stands.
func (p view) form(button string) (*html.Node, url.Values) {
	p.t.Helper()
	form, values := p.find("button", button), url.Values{}
	for form.Data != "form" {
		form = form.Parent
	}
	for n := range form.Descendants() {
		switch name := attribute(n, "name"); {
		case n.Data == "input" && (attribute(n, "type") != "checkbox" || marked(n, "checked")):
			values.Add(name, attribute(n, "value"))
		case n.Data == "textarea":
			values.Add(name, strings.ReplaceAll(textOf(n), "\n", "\r\n"))
		case n.Data == "option" && n.Parent.Data == "select":
			if name = attribute(n.Parent, "name"); !values.Has(name) || marked(n, "selected") {
				values.Set(name, attribute(n, "value"))
			}
		}
	}
	return form, values
}

// press sends a button's form, with some of its fields changed.
func (p view) press(button string, changes url.Values) view {
	p.t.Helper()
	form, values := p.form(button)
	maps.Copy(values, changes)
	pressed := p.find("button", button)
	if name := attribute(pressed, "name"); name != "" {
		values.Set(name, attribute(pressed, "value"))
	}
	address := p.resolve(cmp.Or(attribute(pressed, "formaction"), attribute(form, "action")))
	if attribute(form, "method") == "post" {
		return p.post(address, values)
	}
	address, _, _ = strings.Cut(address, "#")
	return p.get(address + "?" + values.Encode())
}

// note returns the text under a field.
func (p view) note(field string) string {
	for n := range p.root.Descendants() {
		if attribute(n, "id") == "note-"+field {
			return textOf(n)
		}
	}
	return ""
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func marked(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}
