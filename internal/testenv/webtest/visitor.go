package webtest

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
)

// A Visitor is a browser that runs no script.
type Visitor struct {
	t      *testing.T
	Client *http.Client
}

// NewVisitor returns a visitor with no cookies.
func NewVisitor(t *testing.T) *Visitor {
	jar, _ := cookiejar.New(nil) // It cannot fail.
	client := &http.Client{Jar: jar, Transport: new(http.Transport)}
	t.Cleanup(client.CloseIdleConnections)
	return &Visitor{t, client}
}

// A View is the page on which a request ended up.
type View struct {
	*Visitor
	Status int
	Header http.Header
	URL    *url.URL
	Body   string
	Root   *html.Node
}

// Get opens an address.
func (v *Visitor) Get(address string) View {
	v.t.Helper()
	return v.Do(http.MethodGet, address, nil, nil)
}

// Post sends a form.
func (v *Visitor) Post(address string, values url.Values) View {
	v.t.Helper()
	return v.Do(http.MethodPost, address, values, nil)
}

// Do sends a request with headers of its own, and follows redirects.
func (v *Visitor) Do(method, address string, values url.Values, header http.Header) View {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(values.Encode()))
	v.Must(err)
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := v.Client.Do(req)
	v.Must(err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	v.Must(err)
	root, err := html.Parse(bytes.NewReader(body))
	v.Must(err)
	return View{v, res.StatusCode, res.Header, res.Request.URL, string(body), root}
}

// Must fails the test on an error.
func (v *Visitor) Must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// Is checks the page's status, and that it has some phrases.
func (p View) Is(status int, phrases ...string) View {
	p.t.Helper()
	if p.Status != status {
		p.t.Fatalf("%s has the status %d, want %d: %s", p.URL.Path, p.Status, status, p.Text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.Text(), phrase) {
			p.t.Fatalf("%q is not on %s: %s", phrase, p.URL.Path, p.Text())
		}
	}
	return p
}

// Lacks checks that a phrase is nowhere in the page's markup.
func (p View) Lacks(phrase string) View {
	p.t.Helper()
	if strings.Contains(p.Body, phrase) {
		p.t.Errorf("%q is on %s: %s", phrase, p.URL.Path, p.Text())
	}
	return p
}

// Text returns the page's words.
func (p View) Text() string { return squeeze(textOf(p.Root)) }

// Find returns the first element of a kind that has a label.
func (p View) Find(tag, label string) *html.Node {
	p.t.Helper()
	for n := range p.Root.Descendants() {
		if n.Data == tag && squeeze(textOf(n)) == label {
			return n
		}
	}
	p.t.Fatalf("there is no %s %q on %s: %s", tag, label, p.URL.Path, p.Text())
	return nil
}

// Resolve returns the address to which a reference on the page leads.
func (p View) Resolve(reference string) string {
	p.t.Helper()
	address, err := p.URL.Parse(reference)
	p.Must(err)
	return address.String()
}

// Follow opens the link that has a label.
func (p View) Follow(label string) View {
	p.t.Helper()
	return p.Get(p.Resolve(Attribute(p.Find("a", label), "href")))
}

// Form returns a button's form, and what it would send as it stands.
func (p View) Form(button string) (*html.Node, url.Values) {
	p.t.Helper()
	form, values := p.Find("button", button), url.Values{}
	for form.Data != "form" {
		form = form.Parent
	}
	for n := range form.Descendants() {
		switch name := Attribute(n, "name"); {
		case n.Data == "input" && (Attribute(n, "type") != "checkbox" || marked(n, "checked")):
			values.Add(name, Attribute(n, "value"))
		case n.Data == "textarea":
			values.Add(name, strings.ReplaceAll(textOf(n), "\n", "\r\n"))
		case n.Data == "option" && n.Parent.Data == "select":
			name = Attribute(n.Parent, "name")
			if !values.Has(name) || marked(n, "selected") {
				values.Set(name, Attribute(n, "value"))
			}
		}
	}
	return form, values
}

// Press sends a button's form, with some of its fields changed.
func (p View) Press(button string, changes url.Values) View {
	p.t.Helper()
	form, values := p.Form(button)
	maps.Copy(values, changes)
	pressed := p.Find("button", button)
	if name := Attribute(pressed, "name"); name != "" {
		values.Set(name, Attribute(pressed, "value"))
	}
	address := p.Resolve(cmp.Or(Attribute(pressed, "formaction"), Attribute(form, "action")))
	if Attribute(form, "method") == "post" {
		return p.Post(address, values)
	}
	address, _, _ = strings.Cut(address, "#")
	return p.Get(address + "?" + values.Encode())
}

// Note returns the text under a field.
func (p View) Note(field string) string {
	for n := range p.Root.Descendants() {
		if Attribute(n, "id") == "note-"+field {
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

// Attribute returns the value of an element's attribute.
func Attribute(n *html.Node, name string) string {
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

// squeeze leaves one space between words, as a browser does.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
