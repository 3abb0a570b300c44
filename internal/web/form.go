package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/a-h/templ"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// maxFormBytes has room for the largest test data, percent-encoded.
const maxFormBytes = 4 << 20

// A Form is what was typed and what is wrong with it. Its fields are named as in the API,
// so that a refusal finds the field it is about.
type Form struct {
	Values  url.Values
	Faults  map[string]string // By field.
	Trouble string            // What is wrong with no one field.
	Status  int               // Of the page that shows it.
}

// NewForm returns a form that holds the values, and has no fault yet.
func NewForm(values url.Values) *Form {
	return &Form{Values: values, Faults: make(map[string]string), Status: http.StatusOK}
}

// Valid reports whether nothing has been found wrong.
func (f *Form) Valid() bool { return f.Status == http.StatusOK }

// Fault notes what is wrong with a field.
func (f *Form) Fault(name, text string) {
	f.Faults[name] = text
	f.Status = http.StatusUnprocessableEntity
}

// Require notes a fault at each of the fields that is empty.
func (f *Form) Require(names ...string) {
	for _, name := range names {
		if !f.AnyGiven(name) {
			f.Fault(name, "This is required")
		}
	}
}

// NewRequestID goes into a form, so that sending the form twice does its work once.
func NewRequestID() string { return "form-" + rand.Text() }

// RequestID returns the id to give the API. It covers all that was entered, as well as the
// form's own id, since a visitor who goes back and changes a field is making a new request.
func (f *Form) RequestID() string {
	if f.Text("request_id") == "" {
		return ""
	}
	return fmt.Sprintf("form-%x", sha256.Sum256([]byte(f.Values.Encode())))
}

// Refuse notes a problem that is about no one field.
func (f *Form) Refuse(p Problem) { f.Status, f.Trouble = p.Status, p.Title+". "+p.Advice }

// Text returns a field without the white space around it, or the CRs that browsers add.
func (f *Form) Text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(f.Values.Get(name), "\uFFFD"), "\r\n", "\n"))
}

// Words splits text that lists things, with commas or white space between them.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Has reports whether a value is among those of a field.
func (f *Form) Has(name, value string) bool { return slices.Contains(f.Values[name], value) }

// Checked reports whether a box is ticked.
func (f *Form) Checked(name string) bool { return f.Values.Get(name) != "" }

// Number returns 0 for an empty field, and notes a fault if the field holds no number.
func (f *Form) Number(name string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(f.Text(name), "0"), 64)
	if err != nil {
		f.Fault(name, "Must be a number, such as 10 or 0.5")
	}
	return n
}

// WholeNumber is [Form.Number] for a field that takes no fraction.
func (f *Form) WholeNumber(name string) int32 {
	n, err := strconv.ParseInt(cmp.Or(f.Text(name), "0"), 10, 32)
	if err != nil {
		f.Fault(name, "Must be a whole number, such as 10")
	}
	return int32(n)
}

// instant reads a time. The field until ends a range, so it takes in all of the minute that it names.
func (f *Form) instant(name string) (t time.Time, ok bool) {
	first, last, ok := parseRange(f.Text(name))
	if name == "until" {
		return last, ok
	}
	return first, ok
}

// Timestamp returns nil for an empty field.
func (f *Form) Timestamp(name string) *timestamppb.Timestamp {
	if t, ok := f.instant(name); ok {
		return timestamppb.New(t)
	}
	if f.Text(name) != "" {
		f.Fault(name, "Must be a date and a time")
	}
	return nil
}

// Window reads the fields since and until, of which either may be empty.
func (f *Form) Window() (since, until *timestamppb.Timestamp) {
	since, until = f.Timestamp("since"), f.Timestamp("until")
	if since != nil && until != nil && since.AsTime().After(until.AsTime()) {
		f.Fault("until", "Must not be before the start")
	}
	return since, until
}

// Control returns the attributes that tie an input to its label and its note.
func (f *Form) Control(name string) templ.Attributes {
	attributes := templ.Attributes{"id": "field-" + name, "name": name, "aria-describedby": "note-" + name}
	if f.Faults[name] != "" {
		attributes["aria-invalid"], attributes["autofocus"] = "true", true
	}
	return attributes
}

// AnyGiven reports whether any of these fields is filled in.
func (f *Form) AnyGiven(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Text(name) != "" })
}
