package portal_test

import (
	"net/http"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestEveryPageTellsOfAHoldAndNoneOfItsReason(t *testing.T) {
	t.Parallel()
	const banner = "Sending is on hold on our side."
	f := newFixture(t)
	f.CreateOrganization("globex")
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)
	visitor := f.visitor()
	testenv.Call(t, f.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: "globex"})
	visitor.Get(f.at("webhooks")).Is(http.StatusOK).Lacks(banner)

	for _, organizationID := range []string{"", "acme"} {
		testenv.Call(t, f.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: organizationID, Reason: "unpaid bills"})
		for _, page := range []string{"webhooks", "webhooks/" + hook, "events"} {
			visitor.Get(f.at(page)).Is(http.StatusOK, banner).Lacks("unpaid")
		}
		testenv.Call(t, f.Operations.ReleaseSending, &redialv1.ReleaseSendingRequest{OrganizationId: organizationID})
		visitor.Get(f.at("webhooks")).Is(http.StatusOK).Lacks(banner)
	}
}
