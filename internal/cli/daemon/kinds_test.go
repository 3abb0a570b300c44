package daemon

import (
	"slices"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestPortalKindsAreTakenAsPeopleWriteThem(t *testing.T) {
	if got, err := parsePortalKinds(" SQS, http sqs,"); err != nil || !slices.Equal(got, []webhook.Kind{webhook.KindSQS, webhook.KindHTTP}) {
		t.Errorf("got %q, %v, want sqs and http", got, err)
	}
	if _, err := parsePortalKinds("http,pubsub"); err == nil || !strings.Contains(err.Error(), `REDIAL_PORTAL_KINDS: "pubsub"`) {
		t.Errorf("got %v, want an error that names the variable and the kind", err)
	}
}
