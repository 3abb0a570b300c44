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

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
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
	f := newForm(url.Values{"request_id": {newRequestID()}})
	if len(types) == 0 {
		f.values.Set("events", "*")
	}
	return page(http.StatusOK, newWebhookPage(v, f, types)), err
}

func (v *visit) createWebhook(r *http.Request) (http.Handler, error) {
	f := newForm(r.PostForm)
	req := &redialv1.CreateWebhookRequest{
		Url:         v.urlIn(f),
		Description: f.text("description"),
		Events:      subscriptionsIn(f),
		Headers:     headersIn(f),
		Filter:      f.text("filter"),
		RateLimit:   f.number("rate_limit"),
		MaxInFlight: f.wholeNumber("max_in_flight"),
		Ordered:     f.checked("ordered"),
		BodyFormat:  f.text("body_format"),
		RequestId:   f.requestID(),
	}
	if f.valid() {
		res, err := v.webhooks.CreateWebhook(r.Context(), req)
		if err == nil {
			return v.done(noticeCreated, "webhooks", res.GetWebhook().GetId(), "secret"), nil
		}
		v.refuse(r, f, err, settingsFields...)
	}
	types, err := v.catalog(r.Context())
	return page(f.status, newWebhookPage(v, f, types)), err
}

func (v *visit) showSettings(r *http.Request) (http.Handler, error) {
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	types, err := v.catalog(r.Context())
	return page(http.StatusOK, settingsPage(v, hook, settingsOf(hook, types), types)), err
}

func (v *visit) saveSettings(r *http.Request) (http.Handler, error) {
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	f := newForm(r.PostForm)
	req := &redialv1.UpdateWebhookRequest{
		WebhookId:   hook.GetId(),
		Url:         new(v.urlIn(f)),
		Description: new(f.text("description")),
		Events:      subscriptionsIn(f),
		Headers:     headersIn(f),
		Filter:      new(f.text("filter")),
		RateLimit:   new(f.number("rate_limit")),
		Ordered:     new(f.checked("ordered")),
		Etag:        f.text("etag"),
		UpdateMask:  &fieldmaskpb.FieldMask{Paths: []string{"headers"}},
	}
	// The operator may have set it higher than the visitor may write.
	if limit := f.wholeNumber("max_in_flight"); limit != hook.GetMaxInFlight() {
		req.MaxInFlight = &limit
	}
	if f.valid() {
		res, err := v.webhooks.UpdateWebhook(r.Context(), req)
		if err == nil {
			return v.done(savedNotice(req, res.GetWebhook()), "webhooks", hook.GetId(), "settings"), nil
		}
		if connect.CodeOf(err) == connect.CodeAborted {
			f.values.Set("etag", hook.GetEtag()) // Now that the visitor has been told, saving again may overwrite.
		}
		v.refuse(r, f, err, settingsFields...)
	}
	types, err := v.catalog(r.Context())
	return page(f.status, settingsPage(v, hook, f, types)), err
}

// savedNotice tells of the credentials that the API drops when the host changes.
func savedNotice(req *redialv1.UpdateWebhookRequest, saved *redialv1.Webhook) notice {
	hasPassword := func(url string) bool { return strings.Contains(url, ":"+webhook.Mask+"@") }
	if len(saved.GetHeaders()) < len(req.GetHeaders()) || hasPassword(req.GetUrl()) && !hasPassword(saved.GetUrl()) {
		return noticeMoved
	}
	return noticeSaved
}

func (v *visit) confirmDelete(r *http.Request) (http.Handler, error) {
	if !v.canWrite() {
		return nil, readOnly
	}
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	return page(http.StatusOK, deletePage(v, hook)), err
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
	return newForm(values)
}

// urlIn notes a missing or bad URL, so that it is reported together with the form's other faults.
func (v *visit) urlIn(f *form) string {
	if f.text("url") == "" {
		f.fault("url", "A URL is required")
	} else if err := v.CheckURL(f.text("url")); err != nil {
		f.fault("url", web.Capitalize(strings.TrimPrefix(err.Error(), "url: ")))
	}
	return f.text("url")
}

// subscriptionsIn joins the ticked types and the typed ones.
func subscriptionsIn(f *form) []string {
	if f.has("events", "*") {
		return []string{"*"}
	}
	all := strings.ToValidUTF8(strings.Join(f.values["events"], ",")+","+f.text("other_events"), "\uFFFD")
	events := strings.FieldsFunc(all, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(events) == 0 {
		f.fault("events", "Choose at least one event type, or all events")
	}
	return events
}

// headersIn reads one "Name: value" from each line.
func headersIn(f *form) map[string]string {
	headers := make(map[string]string)
	for i, line := range strings.Split(f.text("headers"), "\n") {
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		switch _, twice := headers[name]; {
		case !ok && name == "":
		case !ok:
			f.fault("headers", fmt.Sprintf("Line %d has no colon; write each header as Name: value", i+1))
		case twice:
			f.fault("headers", fmt.Sprintf("%.64q is given twice; keep one", name))
		default:
			headers[name] = strings.TrimSpace(value)
		}
	}
	return headers
}

// advancedOpen reports whether there is something to see among the advanced settings.
func advancedOpen(f *form) bool {
	return f.anyGiven("headers", "filter", "rate_limit", "ordered") ||
		slices.ContainsFunc(advancedFields, func(name string) bool { return f.faults[name] != "" })
}
