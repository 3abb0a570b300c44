package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestDeliveryIsRetriedUntilTheReceiverAccepts(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.Clock.Advance(0)
	receiver := testenv.NewTLSReceiver(t, http.StatusServiceUnavailable, http.StatusOK)
	env.CreateOrganization("acme")
	hook, secret := env.CreateWebhook("acme", receiver.URL)

	env.Publish("acme", "order.paid", `{"order":42}`)
	if mails := env.SettleMail(); len(mails) != 1 || mails[0].Text == "" || mails[0].HTML == "" {
		t.Errorf("got mails %v, want one with text and HTML", mails)
	}
	env.Clock.Advance(6 * time.Second)
	env.Settle()

	if d := env.Deliveries(hook)[0]; d.GetStatus() != "delivered" || d.GetAttemptCount() != 2 {
		t.Errorf("got delivery %v, want it delivered at the second attempt", d)
	}
	for _, request := range receiver.WaitFor(2) {
		if err := request.Verify(secret); err != nil {
			t.Error(err)
		}
	}
}
