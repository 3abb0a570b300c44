package portal_test

import (
	"net/http"
	"net/url"
	"slices"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAnyOrganizationIDIsShownAsTextAndItsFormsWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t)

	for _, id := range testenv.AwkwardOrganizationIDs {
		f.CreateOrganization(id, func(req *redialv1.CreateOrganizationRequest) { req.Name = "" })
		v := f.visitor(func(req *redialv1.CreatePortalLinkRequest) { req.OrganizationId = id })

		v.get(f.at("webhooks/new")).is(http.StatusOK, id).
			press("Add webhook", url.Values{"url": {testenv.NewReceiver(t).URL}, "events": {"*"}}).is(http.StatusOK, "Webhook added")

		if hooks := testenv.Call(t, f.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: id}).GetWebhooks(); len(hooks) != 1 {
			t.Errorf("%s has the webhooks %v, want one", id, hooks)
		}
	}
}

func TestTheCatalogLinksToTheEventsOfAnyType(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v := f.visitor()

	for _, name := range testenv.AwkwardTypes {
		f.describe(name, "", "")
		id := f.Publish("acme", name, `{}`)

		found := v.get(f.at("catalog")).is(http.StatusOK, name).follow("Recent events").is(http.StatusOK, name).lacks("No events")
		if got := found.url.Query().Get("type"); got != name {
			t.Errorf("the link searches for %q, want %q", got, name)
		}
		v.get(f.at("events/"+id)).is(http.StatusOK, name)
		testenv.Call(t, f.Events.DeleteEventType, &redialv1.DeleteEventTypeRequest{Name: name})
	}
}

func TestAFamilyIsSubscribedToWithItsOwnSeparator(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, name := range testenv.AwkwardTypes {
		f.describe(name, "", "")
	}
	form := f.visitor().get(f.at("webhooks/new")).is(http.StatusOK, "All a events", "All orders events")
	var boxes []string
	for n := range form.root.Descendants() {
		if attribute(n, "name") == "events" && attribute(n, "value") != "*" {
			boxes = append(boxes, attribute(n, "value"))
		}
	}

	form.press("Add webhook", url.Values{"url": {testenv.NewReceiver(t).URL}, "events": boxes, "other_events": {"x:*, y/[1]"}}).
		follow("Settings").press("Save changes", nil).is(http.StatusOK, "Changes saved")

	want := slices.Concat(testenv.AwkwardTypes, []string{"a:*", "orders/*", "..*", "/a/*", "x:*", "y/[1]"})
	if got := f.webhooks()[0].GetEvents(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got the subscriptions %q, want %q", got, want)
	}
}
