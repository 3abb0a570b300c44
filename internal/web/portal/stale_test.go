package portal_test

import (
	"net/http"
	"net/url"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

func TestAFormThatIsChangedAfterBackAddsAnotherWebhook(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	blank := f.visitor().Get(f.at("webhooks/new"))

	for _, address := range []string{"https://example.com/first", "https://example.com/second"} {
		blank.Press("Add webhook", url.Values{"url": {address}}).Is(http.StatusOK, "Webhook added", address)
	}

	if hooks := f.webhooks(); len(hooks) != 2 {
		t.Errorf("got the webhooks %v, want two", hooks)
	}
}

func TestAFormOpenedEarlierWarnsBeforeItUndoesAnotherEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", "https://example.com")
	settings := f.at("webhooks/" + hook + "/settings")
	earlier := f.visitor().Get(settings)
	f.visitor().Get(settings).Press("Save changes", url.Values{"description": {"Theirs"}}).Is(http.StatusOK, "Changes saved")

	warned := earlier.Press("Save changes", url.Values{"description": {"Mine"}}).Is(http.StatusConflict, "changed after you opened the form")
	if got := f.Webhook(hook).GetDescription(); got != "Theirs" {
		t.Errorf("after the warning the description is %q, want Theirs", got)
	}
	warned.Press("Save changes", nil).Is(http.StatusOK, "Changes saved")
	if got := f.Webhook(hook).GetDescription(); got != "Mine" {
		t.Errorf("after saving again the description is %q, want Mine", got)
	}
}

func TestAFormOpenedEarlierWarnsBeforeItReplacesAHiddenValue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", "https://example.com", func(req *redialv1.CreateWebhookRequest) { req.Headers = map[string]string{"X-Key": "old"} })
	earlier := f.visitor().Get(f.at("webhooks/" + hook + "/settings"))
	earlier.Press("Save changes", url.Values{"headers": {"X-Key: theirs"}}).Is(http.StatusOK, "Changes saved")

	earlier.Press("Save changes", url.Values{"headers": {"X-Key: mine"}}).Is(http.StatusConflict, "What the stars hide may have been changed").
		Press("Save changes", url.Values{"headers": {"X-Key: ********"}, "url": {"https://EXAMPLE.com/100%"}}).Is(http.StatusOK, "Changes saved")
}

func TestResumingFromAnOldPageSaysThatNothingChanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", "https://example.com")
	f.visitor().Post(f.at("webhooks/"+hook+"/resume"), url.Values{"organization": {"acme"}}).Is(http.StatusOK, "no longer paused").Lacks("Webhook resumed")
}
