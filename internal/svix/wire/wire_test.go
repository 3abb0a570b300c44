package wire_test

import (
	"encoding/json"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/svix/wire"
)

func TestAnApplicationsNamesComeBackFromItsOrganization(t *testing.T) {
	for _, c := range []struct {
		uid            string
		uidFits        bool
		organizationID string
	}{{"acme", true, "acme"}, {"Acme & Sons", false, "app_1"}, {"", true, "app_1"}} {
		organizationID, externalID := wire.OrganizationNames("app_1", c.uid, c.uidFits)
		id, uid := wire.ApplicationNames(&redialv1.Organization{Id: organizationID, ExternalId: externalID})
		if organizationID != c.organizationID || id != "app_1" || uid != c.uid {
			t.Errorf("%+v: got the organization %q, and back the id %q and the uid %q", c, organizationID, id, uid)
		}
	}
}

func TestAnEndpointGoesByItsExternalIDOnlyIfThatIsSvixs(t *testing.T) {
	for externalID, want := range map[string]string{"ep_1": "ep_1", "billing": "whk_1", "": "whk_1"} {
		id, uid := wire.EndpointNames(&redialv1.Webhook{Id: "whk_1", ExternalId: externalID, Metadata: map[string]string{"svix_uid": "main"}})
		if id != want || uid != "main" {
			t.Errorf("%q: got %q and %q, want %q and main", externalID, id, uid, want)
		}
	}
}

func TestTheExampleComesFromTheNewestSchemaThatHasOne(t *testing.T) {
	for schemas, want := range map[string]string{
		`{"9": {"examples": [9]}, "10": {"examples": [10, 11]}}`:   "10",
		`{"1": {"examples": [1]}, "2": {"example": 2}, "3": true}`: "2",
		`{"1": {"examples": []}}`:                                  "",
	} {
		var eventType wire.EventType
		if err := json.Unmarshal([]byte(schemas), &eventType.Schemas); err != nil {
			t.Fatal(err)
		}
		if got := eventType.Example(); got != want {
			t.Errorf("%s: got %q, want %q", schemas, got, want)
		}
	}
}
