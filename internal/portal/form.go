package portal

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/redial-webhooks/redial/internal/web"
)

// A form is a [web.Form], with the results of the buttons that try a setting out.
type form struct {
	*web.Form
	filterTrial *filterTrial // Set if the form was sent to try its filter.
}

func newForm(values url.Values) *form { return &form{Form: web.NewForm(values)} }

// refuse notes an error on a form: beside its field, if it is about one of those named.
func (v *visit) refuse(r *http.Request, f *form, err error, fields ...string) {
	if about, sentence := splitRefusal(err); slices.Contains(fields, about) {
		f.Fault(about, sentence)
		return
	}
	p := v.explain(r, err)
	if p == formReused {
		f.Values.Set("request_id", web.NewRequestID())
	}
	f.Refuse(p)
}
