package account

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// etagOf hashes a snapshot of settings. So an etag changes exactly when the audit log would record an edit.
func etagOf(f audit.Fields) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", f)) // A map is printed in the order of its keys.
	return hex.EncodeToString(sum[:8])
}

// OrganizationEtag names this version of an organization's settings.
func OrganizationEtag(org webhook.Organization) string { return etagOf(organizationFields(org)) }

// PolicyEtag names this version of a policy.
func PolicyEtag(p webhook.Policy) string { return etagOf(audit.FieldsOf(p)) }

// DefaultsEtag names this version of the defaults.
func DefaultsEtag(d webhook.Defaults) string { return etagOf(audit.FieldsOf(store.EncodeDefaults(d))) }

// EventTypeEtag names this version of an entry of the catalog.
func EventTypeEtag(t webhook.EventType) string {
	// A snapshot spells out every byte, which is slow for a large schema.
	example, schema := sha256.Sum256(t.Example), sha256.Sum256(t.Schema)
	t.Example, t.Schema, t.UpdatedAt = example[:], schema[:], time.Time{}
	return etagOf(audit.FieldsOf(t))
}

// checkEtag refuses a change that was made against another version. An empty etag passes.
func checkEtag(given, current, thing string) error {
	if given == "" || given == current {
		return nil
	}
	return webhook.Errorf(webhook.ErrConflict, "etag: someone has changed %s since you read that version; read it again, and repeat the change", thing)
}

// A Precondition says what a call that creates or replaces something must find. The zero value accepts anything.
type Precondition struct {
	Etag       string // It must exist, in this version.
	CreateOnly bool   // It must not exist.
}

func (p Precondition) check(kind, name string, exists bool, currentEtag string) error {
	if p.Etag != "" && !exists {
		return webhook.NotFound(kind, name)
	}
	return checkEtag(p.Etag, currentEtag, fmt.Sprintf("the %s %q", kind, name))
}
