package portal

import (
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

// A trial is a test request. The name keeps it apart from this package's own tests.

func (v *visit) showTrial(r *http.Request) (http.Handler, error) {
	if !v.canWrite() {
		return nil, readOnly
	}
	return v.trialPage(r, newForm(nil), nil)
}

func (v *visit) sendTrial(r *http.Request) (http.Handler, error) {
	f := newForm(r.PostForm)
	res, err := v.webhooks.TestWebhook(r.Context(), &redialv1.TestWebhookRequest{
		WebhookId: r.PathValue("id"),
		EventType: f.Text("event_type"),
		Data:      f.Text("data"),
	})
	if err != nil {
		v.refuse(r, f, err, "event_type", "data")
	}
	return v.trialPage(r, f, res.GetAttempt())
}

// trialPage reads the webhook after the test, which may have made it active.
func (v *visit) trialPage(r *http.Request, f *form, result *redialv1.Attempt) (http.Handler, error) {
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if isPulled(hook) {
		return web.Redirect(v.path("webhooks", hook.GetId(), "consume")), nil
	}
	types, err := v.catalog(r.Context())
	return web.Page(f.Status, trialPage(v, hook, f, types, result)), err
}
