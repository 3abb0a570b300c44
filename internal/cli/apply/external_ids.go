package apply

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// settleID reconciles the two ways in which an entry can name its webhook: id and external_id.
func (p *planner) settleID(w *wanted) {
	w.given.ExternalId = strings.TrimSpace(w.given.GetExternalId())
	w.ID = cmp.Or(w.ID, w.given.GetExternalId())
	if w.Given["external_id"] && w.given.GetExternalId() != w.ID && !webhook.WebhookID.Matches(w.ID) {
		w.faulty = true
		p.refuse(w.Entry, "external_id", "differs from id, which is stored as the external_id; keep one of the two, or give the server's whk_… as id")
	}
}

// nameWebhook makes a matched entry's id its webhook's external id, unless it is the server's id.
func (w *wanted) nameWebhook() {
	if !w.Given["external_id"] && w.ID != "" && w.ID != w.stored.GetId() {
		w.given.ExternalId = w.ID
		w.Given["external_id"] = w.stored != nil // A new webhook's id is already in its heading.
	}
}

// An externalIDs says who has each external id, among things of which only one may have it.
type externalIDs map[string]string

// claim refuses an entry's external id if anything but the entry's own stored thing has it.
func (p *planner) claim(taken externalIDs, e *manifest.Entry, stored string) {
	id := strings.TrimSpace(textOf(e.Settings, "external_id"))
	switch owner := taken[id]; {
	case id == "", id == stored:
	case owner != "":
		p.refuse(e, "external_id", "%.64q belongs to %s; choose another, or take it from there in an earlier run", id, owner)
	default:
		taken[id] = fmt.Sprint("the entry on line ", e.Line)
	}
}

// checkOrganizationIDs refuses the external ids that two organizations would have.
func (p *planner) checkOrganizationIDs(entries []*manifest.Entry) {
	taken := make(externalIDs)
	for id, org := range p.stored.organizations {
		taken[org.GetExternalId()] = "the organization " + id
	}
	for _, e := range entries {
		p.claim(taken, e, p.stored.organizations[textOf(e.Settings, "organization_id")].GetExternalId())
	}
}
