package console

import (
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

var auditFilters = []string{"organization_id", "webhook_id", "since", "until"}

func (v *visit) showAudit(r *http.Request) (http.Handler, error) {
	f := v.form
	req := &redialv1.ListAuditEntriesRequest{OrganizationId: f.Text("organization_id"), WebhookId: f.Text("webhook_id"), PageSize: rowsPerPage, PageToken: f.Text("page")}
	var log *redialv1.ListAuditEntriesResponse
	req.Since, req.Until = f.Window()
	if f.Valid() {
		var err error
		if log, err = v.operations.ListAuditEntries(r.Context(), req); err != nil {
			v.refuse(r, err, auditFilters...)
		}
	}
	return web.Page(f.Status, auditPage(v, f, log)), nil
}
