package portal

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

var (
	advancedFields = []string{"headers", "filter", "rate_limit", "max_in_flight", "ordered", "body_format"}
	settingsFields = slices.Concat([]string{"url", "description", "events"}, advancedFields)
)

func (v *visit) showNewWebhook(r *http.Request) (http.Handler, error) {
	if !v.canWrite() {
		return nil, readOnly
	}
	types, err := v.catalog(r.Context())
	f := newForm(url.Values{"request_id": {web.NewRequestID()}})
	if len(types) == 0 {
		f.Values.Set("events", "*")
	}
	return web.Page(http.StatusOK, newWebhookPage(v, f, types)), err
}

func (v *visit) createWebhook(r *http.Request) (http.Handler, error) {
	types, err := v.catalog(r.Context())
	if err != nil {
		return nil, err
	}
	f := newForm(r.PostForm)
	if f.Has(tryField, "filter") {
		v.tryFilter(r, f)
		return web.Page(f.Status, newWebhookPage(v, f, types)), nil
	}
	queryMisspellings(f, types)
	req := &redialv1.CreateWebhookRequest{
		Url:         v.urlIn(f),
		Description: f.Text("description"),
		Events:      subscriptionsIn(f),
		Headers:     headersIn(f),
		Filter:      f.Text("filter"),
		RateLimit:   f.Number("rate_limit"),
		MaxInFlight: maxInFlightIn(f, nil),
		Ordered:     f.Checked("ordered"),
		BodyFormat:  f.Text("body_format"),
		RequestId:   f.RequestID(),
	}
	if f.Valid() {
		res, err := v.webhooks.CreateWebhook(r.Context(), req)
		if err == nil {
			return v.done(noticeCreated, "webhooks", res.GetWebhook().GetId(), "secret"), nil
		}
		if lasts(err) {
			err = tooManyWebhooks
		}
		v.refuse(r, f, err, settingsFields...)
	}
	return web.Page(f.Status, newWebhookPage(v, f, types)), nil
}

func (v *visit) showSettings(r *http.Request) (http.Handler, error) {
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	types, err := v.catalog(r.Context())
	return web.Page(http.StatusOK, settingsPage(v, hook, settingsOf(hook, types), types)), err
}

func (v *visit) saveSettings(r *http.Request) (http.Handler, error) {
	if r.PostForm.Has(pauseField) {
		return v.pause(r)
	}
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	types, err := v.catalog(r.Context())
	if err != nil {
		return nil, err
	}
	f := newForm(r.PostForm)
	if f.Has(tryField, "filter") {
		v.tryFilter(r, f)
		return web.Page(f.Status, settingsPage(v, hook, f, types)), nil
	}
	if etag := f.Text("etag"); etag != "" && etag != hook.GetEtag() {
		mergeSettings(f, settingsOf(hook, types))
		return web.Page(f.Status, settingsPage(v, hook, f, types)), nil
	}
	queryMisspellings(f, types)
	req := &redialv1.UpdateWebhookRequest{
		WebhookId:   hook.GetId(),
		Url:         new(v.urlIn(f)),
		Description: new(f.Text("description")),
		Events:      subscriptionsIn(f),
		Headers:     headersIn(f),
		Filter:      new(f.Text("filter")),
		RateLimit:   new(f.Number("rate_limit")),
		MaxInFlight: new(maxInFlightIn(f, hook)),
		Ordered:     new(f.Checked("ordered")),
		Etag:        f.Text("etag"),
		UpdateMask:  &fieldmaskpb.FieldMask{Paths: []string{"headers"}},
	}
	if v.checkMove(f, hook, req); f.Valid() {
		if _, err = v.webhooks.UpdateWebhook(r.Context(), req); err == nil {
			return v.done(noticeSaved, "webhooks", hook.GetId(), "settings"), nil
		}
		v.refuse(r, f, err, settingsFields...)
	}
	return web.Page(f.Status, settingsPage(v, hook, f, types)), nil
}

// checkMove asks for the hidden values that the API would drop, since it sends no stored
// credential to a new host.
func (v *visit) checkMove(f *form, hook *redialv1.Webhook, req *redialv1.UpdateWebhookRequest) {
	to, err := httpdest.ParseURL(v.Guard, req.GetUrl())
	if err != nil || strings.EqualFold(httpdest.Endpoint{URL: hook.GetUrl()}.Host(), to.Host()) {
		return
	}
	if strings.Contains(req.GetUrl(), ":"+webhook.Mask+"@") {
		f.Fault("url", "The saved password is not sent to a new host or port. Type it in place of the stars, or remove the user name and the stars")
	}
	if slices.Contains(slices.Collect(maps.Values(req.GetHeaders())), webhook.Mask) {
		f.Fault("headers", "Saved values are not sent to a new host or port. Type each in place of its stars, or remove its line")
	}
}

func (v *visit) confirmDelete(r *http.Request) (http.Handler, error) {
	if !v.canWrite() {
		return nil, readOnly
	}
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	return web.Page(http.StatusOK, deletePage(v, hook)), err
}

func (v *visit) deleteWebhook(r *http.Request) (http.Handler, error) {
	_, err := v.webhooks.DeleteWebhook(r.Context(), &redialv1.DeleteWebhookRequest{WebhookId: r.PathValue("id")})
	return v.done(noticeDeleted, "webhooks"), err
}

// settingsOf fills in the form with a webhook as it stands.
func settingsOf(hook *redialv1.Webhook, types catalog) *form {
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(hook.GetHeaders())) {
		headers = append(headers, name+": "+hook.GetHeaders()[name])
	}
	values := url.Values{
		"etag":          {hook.GetEtag()},
		"url":           {hook.GetUrl()},
		"description":   {hook.GetDescription()},
		"events":        hook.GetEvents(),
		"other_events":  {strings.Join(slices.DeleteFunc(slices.Clone(hook.GetEvents()), types.offers), ", ")},
		"headers":       {strings.Join(headers, "\n")},
		"filter":        {hook.GetFilter()},
		"max_in_flight": {strconv.Itoa(int(hook.GetMaxInFlight()))},
	}
	if hook.GetRateLimit() > 0 {
		values.Set("rate_limit", strconv.FormatFloat(hook.GetRateLimit(), 'f', -1, 64))
	}
	if hook.GetOrdered() {
		values.Set("ordered", "on")
	}
	values.Set(shownField, values.Encode())
	values.Set(spellingField, values.Get("other_events"))
	return newForm(values)
}

// inFlightCeiling returns the most requests at once that a customer may ask for. The hook is nil for a new webhook.
func inFlightCeiling(hook *redialv1.Webhook) int32 {
	return max(webhook.DefaultMaxInFlight, hook.GetMaxInFlight())
}

func maxInFlightIn(f *form, hook *redialv1.Webhook) int32 {
	n := f.WholeNumber("max_in_flight")
	if ceiling := inFlightCeiling(hook); n > ceiling || n < 1 && f.AnyGiven("max_in_flight") {
		f.Fault("max_in_flight", fmt.Sprintf("Must be a whole number from 1 to %d. For more, ask the support team", ceiling))
	}
	return n
}

// urlIn notes a missing or bad URL, so that it is reported together with the form's other faults.
func (v *visit) urlIn(f *form) string {
	if f.Text("url") == "" {
		f.Fault("url", "A URL is required")
	} else if _, err := httpdest.ParseURL(v.Guard, f.Text("url")); err != nil {
		f.Fault("url", web.Capitalize(reword(strings.TrimPrefix(err.Error(), "url: "))))
	}
	return f.Text("url")
}

// subscriptionsIn joins the ticked types and the typed ones.
func subscriptionsIn(f *form) []string {
	if f.Has("events", "*") {
		return []string{"*"}
	}
	all := strings.ToValidUTF8(strings.Join(f.Values["events"], ",")+","+f.Text("other_events"), "\uFFFD")
	events := strings.FieldsFunc(all, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(events) == 0 {
		f.Fault("events", "Choose at least one event type, or all events")
	}
	return events
}

// headersIn reads one "Name: value" from each line.
func headersIn(f *form) map[string]string {
	headers := make(map[string]string)
	for i, line := range strings.Split(f.Text("headers"), "\n") {
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		switch _, twice := headers[name]; {
		case !ok && name == "":
		case !ok:
			f.Fault("headers", fmt.Sprintf("Line %d has no colon; write each header as Name: value", i+1))
		case twice:
			f.Fault("headers", fmt.Sprintf("%.64q is given twice; keep one", name))
		default:
			headers[name] = strings.TrimSpace(value)
		}
	}
	return headers
}

// advancedOpen reports whether there is something to see among the advanced settings.
func advancedOpen(f *form) bool {
	return f.AnyGiven("headers", "filter", "rate_limit", "ordered", tryField) ||
		slices.ContainsFunc(advancedFields, func(name string) bool { return f.Faults[name] != "" })
}
