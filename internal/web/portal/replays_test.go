package portal_test

import (
	"net/http"
	"net/url"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

func TestAReplayIsCountedBeforeItSpendsQuota(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testenv.Call(t, f.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "acme", DailyReplayQuota: new(int32(1))})
	receiver := testenv.NewReceiver(t, http.StatusBadGateway)
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	start := f.visitor().Get(f.at("webhooks/" + hook + "/replays"))

	start.Press("Count events", url.Values{"since": {"2999-01-01T00:00"}}).Is(http.StatusUnprocessableEntity, "Must be in the past")
	start.Press("Count events", url.Values{"until": {"2001-01-01T00:00"}}).Is(http.StatusUnprocessableEntity, "Must not be before the start")
	counted := start.Press("Last hour", nil).Is(http.StatusOK, "1 event to replay", "1 replay left")
	counted.Press("Replay 1 event", nil).Is(http.StatusOK, "Replay started")
	f.Settle()
	replays := f.at("webhooks/" + hook + "/replays")
	counted.Post(replays+"/"+f.replays(hook)[0].GetId()+"/cancel", url.Values{"organization": {"acme"}}).Is(http.StatusOK, "had already ended")
	counted.Press("Replay 1 event", nil).Is(http.StatusOK, "started before", "0 of 1 delivered, 1 failed again").
		Follow("Count what is still to deliver").Is(http.StatusOK, "1 event to replay", "used up").Lacks("Replay 1 event")
}

func TestAReplayOffersToGoOnPastTenThousand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook := f.missTenThousandAndSeven()
	f.SetStatus(hook, "active")
	v := f.visitor()
	started := func() webtest.View {
		t.Helper()
		testenv.Eventually(t, "the replay to start", func() bool { return f.replays(hook)[0].GetStatus() == "running" })
		return v.Get(f.at("webhooks/" + hook + "/replays"))
	}

	v.Get(f.at("webhooks/"+hook+"/replays?preview=on&include_missed=on")).Press("Replay 10,000 events", nil)
	started().Is(http.StatusOK, "of 10,000 delivered").Press("Go on with the rest", nil)
	running := started().Is(http.StatusOK, "0 of 7 delivered").Lacks("Go on with the rest")
	running.Press("Cancel", nil).Is(http.StatusOK, "Replay stopped", "7 not sent")
	running.Press("Cancel", nil).Is(http.StatusOK, "had already ended")
}

func TestAReplayFormThatIsSentAgainWithOtherInputStartsAnotherReplay(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
	f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	counted := f.visitor().Get(f.at("webhooks/" + hook + "/replays?preview=on"))

	counted.Press("Replay 1 event", nil)
	counted.Press("Replay 1 event", url.Values{"include_missed": {"on"}}).Is(http.StatusOK, "Replay started")

	if replays := f.replays(hook); len(replays) != 2 || !replays[0].GetIncludeMissed() {
		t.Errorf("got the replays %v, want a second that includes missed events", replays)
	}
}
