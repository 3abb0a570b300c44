package portal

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

	"github.com/a-h/templ"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/redial-webhooks/redial/internal/web"
)

// maxFormBytes has room for the largest test data, percent-encoded.
const maxFormBytes = 4 << 20

// A form is what was typed and what is wrong with it. Its fields are named as in the API,
// so that a refusal finds the field it is about.
type form struct {
	values  url.Values
	faults  map[string]string // By field.
	trouble string            // What is wrong with no one field.
	status  int               // Of the page that shows it.

	filterTrial *filterTrial // Set if the form was sent to try its filter.
}

func newForm(values url.Values) *form {
	return &form{values: values, faults: make(map[string]string), status: http.StatusOK}
}

func (f *form) valid() bool { return f.status == http.StatusOK }

func (f *form) fault(name, text string) {
	f.faults[name] = text
	f.status = http.StatusUnprocessableEntity
}

// newRequestID goes into a form, so that sending the form twice does its work once.
func newRequestID() string { return "portal-" + rand.Text() }

// requestID returns the id to give the API. It covers all that was entered, as well as the
// form's own id, since a visitor who goes back and changes a field is making a new request.
func (f *form) requestID() string {
	if f.text("request_id") == "" {
		return ""
	}
	return fmt.Sprintf("portal-%x", sha256.Sum256([]byte(f.values.Encode())))
}

// refuse notes an error on a form: beside its field, if it is about one of those named.
func (v *visit) refuse(r *http.Request, f *form, err error, fields ...string) {
	if about, sentence := splitRefusal(err); slices.Contains(fields, about) {
		f.fault(about, sentence)
		return
	}
	p := v.explain(r, err)
	if p == formReused {
		f.values.Set("request_id", newRequestID())
	}
	f.status, f.trouble = p.status, p.title+". "+p.advice
}

// text returns a field without the white space around it, or the CRs that browsers add.
func (f *form) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(f.values.Get(name), "\uFFFD"), "\r\n", "\n"))
}

func (f *form) has(name, value string) bool { return slices.Contains(f.values[name], value) }

func (f *form) checked(name string) bool { return f.values.Get(name) != "" }

func (f *form) number(name string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(f.text(name), "0"), 64)
	if err != nil {
		f.fault(name, "Must be a number, such as 10 or 0.5")
	}
	return n
}

func (f *form) wholeNumber(name string) int32 {
	n, err := strconv.ParseInt(cmp.Or(f.text(name), "0"), 10, 32)
	if err != nil {
		f.fault(name, "Must be a whole number, such as 10")
	}
	return int32(n)
}

// instant reads a time. The field until ends a range, so it takes in all of the minute that it names.
func (f *form) instant(name string) (t time.Time, ok bool) {
	first, last, ok := web.ParseRange(f.text(name))
	if name == "until" {
		return last, ok
	}
	return first, ok
}

// timestamp returns nil for an empty field.
func (f *form) timestamp(name string) *timestamppb.Timestamp {
	if t, ok := f.instant(name); ok {
		return timestamppb.New(t)
	}
	if f.text(name) != "" {
		f.fault(name, "Must be a date and a time")
	}
	return nil
}

// window reads the fields since and until, of which either may be empty.
func (f *form) window() (since, until *timestamppb.Timestamp) {
	since, until = f.timestamp("since"), f.timestamp("until")
	if since != nil && until != nil && since.AsTime().After(until.AsTime()) {
		f.fault("until", "Must not be before the start")
	}
	return since, until
}

// control returns the attributes that tie an input to its label and its note.
func (f *form) control(name string) templ.Attributes {
	attributes := templ.Attributes{"id": "field-" + name, "name": name, "aria-describedby": "note-" + name}
	if f.faults[name] != "" {
		attributes["aria-invalid"], attributes["autofocus"] = "true", true
	}
	return attributes
}

// anyGiven reports whether any of these fields is filled in.
func (f *form) anyGiven(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.text(name) != "" })
}
