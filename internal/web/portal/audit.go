package portal

import (
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

func (v *visit) showAudit(r *http.Request) (http.Handler, error) {
	log, err := v.operations.ListAuditEntries(r.Context(), &redialv1.ListAuditEntriesRequest{PageSize: rowsPerPage, PageToken: v.Query.Get("page")})
	if err != nil {
		return nil, err
	}
	names := make(map[string]string) // A deleted webhook's is empty.
	for _, entry := range log.GetEntries() {
		id := entry.GetWebhookId()
		if _, known := names[id]; known || id == "" {
			continue
		}
		hook, err := v.getWebhook(r.Context(), id)
		if err != nil && !web.IsGone(err) {
			return nil, err
		}
		names[id] = ""
		if err == nil {
			names[id] = nameOf(hook)
		}
	}
	return web.Page(http.StatusOK, auditPage(v, log, names)), nil
}
