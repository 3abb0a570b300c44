package portal

import (
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

// rowsPerPage is small, because a row of webhooks or of events costs a call of its own.
const rowsPerPage = 25

type webhookRow struct {
	hook   *redialv1.Webhook
	recent activity
}

func (v *visit) showHome(*http.Request) (http.Handler, error) {
	return web.Redirect(v.path("webhooks")), nil
}

func (v *visit) showWebhooks(r *http.Request) (http.Handler, error) {
	f := newForm(v.Query)
	list, err := v.webhooks.ListWebhooks(r.Context(), &redialv1.ListWebhooksRequest{
		Status:    f.Text("status"),
		PageSize:  rowsPerPage,
		PageToken: f.Text("page"),
	})
	if err != nil {
		return nil, err
	}
	var rows []webhookRow
	for _, hook := range list.GetWebhooks() {
		recent, err := v.activityOf(r.Context(), hook.GetId(), 24)
		if web.IsGone(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, webhookRow{hook, recent})
	}
	return web.Page(http.StatusOK, webhooksPage(v, f.Text("status"), rows, list.GetNextPageToken())), nil
}

// webhookTabs names the pages of a webhook, beyond its overview, that the visitor can open.
func (v *visit) webhookTabs(hook *redialv1.Webhook) []string {
	switch {
	case isPulled(hook) && v.canWrite():
		return []string{"Replays", "Consume", "Secret", "Settings"}
	case isPulled(hook):
		return []string{"Replays", "Consume", "Settings"}
	case v.canWrite():
		return []string{"Replays", "Test", "Secret", "Settings"}
	}
	return []string{"Replays", "Settings"}
}
