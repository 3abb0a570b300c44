package portal_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// A browser is a Chromium in Tokyo. The test fails if a page throws an error, or tries
// something that its content security policy forbids.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], // As root, chromedp adds --no-sandbox.
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Env("TZ=Asia/Tokyo", "LANGUAGE=en_US"),
		chromedp.WSURLReadTimeout(testenv.Patience),
		chromedp.WindowSize(1200, 900),
	)
	ctx, kill := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(options, more...)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		kill()
		listening.Wait()
	})
	// The first call starts Chromium, which lives as long as that call's context.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			if err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				t.Errorf("the browser reports: %s", message.Text)
			}
		}
	})
	return &browser{t, ctx}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// load does something that leads to another page, and waits for that page.
func (b *browser) load(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, action)
		return err
	}))
}

func (b *browser) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

// control finds the last link, button, label or summary whose text begins with a label.
func control(label string) chromedp.JSPath {
	return chromedp.JSPath(fmt.Sprintf(`[...document.querySelectorAll("a, button, label, summary")].findLast(e => e.textContent.trim().startsWith(%q))`, label))
}

func (b *browser) has(label string) bool {
	b.t.Helper()
	return evaluate[bool](b, "%s !== undefined", control(label))
}

// click uses a control that stays on the page.
func (b *browser) click(label string) {
	b.t.Helper()
	run(b, chromedp.Click(control(label)))
}

// follow uses a control that leads to another page.
func (b *browser) follow(label string) {
	b.t.Helper()
	if !b.has(label) {
		b.t.Fatalf("there is no control %q in: %s", label, b.text())
	}
	b.load(chromedp.Click(control(label)))
}

func (b *browser) fill(name, text string) {
	b.t.Helper()
	evaluate[string](b, `document.getElementById("field-%s").value = %q`, name, text)
}

// pressEnter sends a form from one of its fields.
func (b *browser) pressEnter(name string) {
	b.t.Helper()
	b.load(chromedp.SendKeys(chromedp.JSPath(fmt.Sprintf(`document.getElementById("field-%s")`, name)), "\r"))
}

func (b *browser) value(name string) string {
	b.t.Helper()
	return evaluate[string](b, `document.getElementById("field-%s").value`, name)
}

// text returns the words that can be seen.
func (b *browser) text() string {
	b.t.Helper()
	return squeeze(evaluate[string](b, "document.body.innerText"))
}

func (b *browser) sees(phrases ...string) {
	b.t.Helper()
	text := b.text()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Fatalf("%q is not in: %s", phrase, text)
		}
	}
}

// awaits waits for the page to come to show a phrase by itself.
func (b *browser) awaits(phrase string) {
	b.t.Helper()
	testenv.Eventually(b.t, "the page to show "+phrase, func() bool { return strings.Contains(b.text(), phrase) })
}
