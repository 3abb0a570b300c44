package portal_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

// A tab is what Chromium and Firefox can both be asked to do.
type tab interface {
	Open(url string)
	// Script returns an expression's value, or "" if the page was left meanwhile.
	Script(expression string) string
}

// until waits for a loaded page on which a condition is met.
func until(t *testing.T, b tab, format string, args ...any) {
	t.Helper()
	condition := fmt.Sprintf(format, args...)
	testenv.Eventually(t, condition, func() bool { return b.Script(`document.readyState === "complete" && `+condition) == "true" })
}

func TestHistoryAndDatesAreRightInBothBrowsers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) tab{
		"Chromium": func(t *testing.T) tab { return webtest.NewBrowser(t) },
		"Firefox":  func(t *testing.T) tab { return newFirefox(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, f := start(t), newFixture(t)
			hook, oldSecret := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
			f.Clock.Set(f.Clock.Now().Truncate(24 * time.Hour).Add(31*time.Hour + 49*time.Minute + 47*time.Second)) // 16:49:47 in Tokyo.
			event := f.Publish("acme", "order.paid", `{}`)
			f.pass(time.Minute)
			b.Open(f.link().GetUrl())

			const field, shows = `document.getElementById("field-until")`, `document.body.innerText.includes(%q)`
			search := func(minute string) {
				b.Script(fmt.Sprintf(`(%s.value = "%sT%s", %[1]s.form.requestSubmit())`, field, f.Clock.Now().Format(time.DateOnly), minute))
			}
			for path, want := range map[string]string{"events": event, "webhooks/" + hook: event, "webhooks/" + hook + "/replays": "1 event to replay"} {
				b.Open(f.at(path))
				search("16:49")
				until(t, b, `location.search.includes("until=") && `+shows, want)
			}

			b.Open(f.at("webhooks/" + hook))
			b.Script(`document.getElementById("field-status").value = "failed"`)
			search("16:48")
			until(t, b, shows, "No deliveries match")
			b.Script("history.back()")
			until(t, b, shows+` && %s.value === "" && document.getElementById("field-status").value === ""`, event, field)

			b.Open(f.at("webhooks/" + hook + "/secret?reveal"))
			b.Script(`document.getElementById("field-overlap").form.requestSubmit()`)
			until(t, b, `document.getElementById("secret").textContent !== %q`, oldSecret)
			b.Script("(window.rotated = true, history.back())")
			until(t, b, "!window.rotated && "+shows, f.secret(hook))
		})
	}
}

func TestBackRestoresAnEditedFormFromChromiumsCache(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
	b.Open(f.link().GetUrl())
	b.Open(f.at("webhooks/new"))
	webtest.Run(b, chromedp.SendKeys(chromedp.JSPath(`document.getElementById("field-description")`), "Typed"))
	b.Script(`addEventListener("pageshow", ({ persisted }) => (window.restored = persisted))`)

	b.Follow("Events")
	b.Script("history.back()")

	until(t, b, `window.restored && document.getElementById("field-description").value === "Typed"`)
}

func TestALiveUpdateKeepsTheReadersPlace(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
	receiver := testenv.NewReceiver(t)
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		for line := range 100 {
			fmt.Fprintln(w, line)
		}
	})
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	b.Open(f.link().GetUrl())
	b.Open(f.at("deliveries/" + f.Deliveries(hook)[0].GetId()))
	b.Script(`(window.answer = [...document.querySelectorAll("#attempts pre")].at(-1), answer.focus(), getSelection().selectAllChildren(answer), answer.scrollTop = 50)`)

	f.pass(time.Minute)
	b.Awaits("Attempt 2")
	if got := b.Script(`[answer.scrollTop, document.activeElement === answer, getSelection().toString().includes("42")]`); got != "50,true,true" {
		t.Errorf("the scroll, the focus and the selection are %s", got)
	}
}
