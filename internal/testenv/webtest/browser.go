// Package webtest opens pages in tests: with a [Browser], which is a real Chromium, or with a
// [Visitor], which runs no script and is much quicker.
package webtest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// A Browser is a Chromium in Tokyo. The test fails if a page throws an error, or tries
// something that its content security policy forbids.
type Browser struct {
	t   *testing.T
	ctx context.Context
}

// NewBrowser starts a Chromium that ends with the test.
func NewBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	testenv.Slow(t)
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
	return &Browser{t, ctx}
}

// Run does an action of chromedp, and fails the test if the action does.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// Evaluate returns the value of a JavaScript expression.
func Evaluate[T any](b *Browser, format string, args ...any) T {
	b.t.Helper()
	return Run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// Load does something that leads to another page, and waits for that page.
func (b *Browser) Load(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, action)
		return err
	}))
}

// Open goes to an address.
func (b *Browser) Open(url string) {
	b.t.Helper()
	Run(b, chromedp.Navigate(url))
}

// control finds the last link, button, label or summary whose text begins with a label.
func control(label string) chromedp.JSPath {
	return chromedp.JSPath(fmt.Sprintf(`[...document.querySelectorAll("a, button, label, summary")].findLast(e => e.textContent.trim().startsWith(%q))`, label))
}

// Has reports whether the page has a control whose text begins with a label.
func (b *Browser) Has(label string) bool {
	b.t.Helper()
	return Evaluate[bool](b, "%s !== undefined", control(label))
}

// Click uses a control that stays on the page.
func (b *Browser) Click(label string) {
	b.t.Helper()
	Run(b, chromedp.Click(control(label)))
}

// Follow uses a control that leads to another page.
func (b *Browser) Follow(label string) {
	b.t.Helper()
	if !b.Has(label) {
		b.t.Fatalf("there is no control %q in: %s", label, b.Text())
	}
	b.Load(chromedp.Click(control(label)))
}

// Fill puts text in a field.
func (b *Browser) Fill(name, text string) {
	b.t.Helper()
	Evaluate[string](b, `document.getElementById("field-%s").value = %q`, name, text)
}

// PressEnter sends a form from one of its fields.
func (b *Browser) PressEnter(name string) {
	b.t.Helper()
	b.Load(chromedp.SendKeys(chromedp.JSPath(fmt.Sprintf(`document.getElementById("field-%s")`, name)), "\r"))
}

// Value returns what a field holds.
func (b *Browser) Value(name string) string {
	b.t.Helper()
	return Evaluate[string](b, `document.getElementById("field-%s").value`, name)
}

// Text returns the words that can be seen.
func (b *Browser) Text() string {
	b.t.Helper()
	return squeeze(Evaluate[string](b, "document.body.innerText"))
}

// Sees checks that the page shows some phrases.
func (b *Browser) Sees(phrases ...string) {
	b.t.Helper()
	text := b.Text()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Fatalf("%q is not in: %s", phrase, text)
		}
	}
}

// Awaits waits for the page to come to show a phrase by itself.
func (b *Browser) Awaits(phrase string) {
	b.t.Helper()
	testenv.Eventually(b.t, "the page to show "+phrase, func() bool { return strings.Contains(b.Text(), phrase) })
}

// Script returns an expression's value, or "" if the page was left meanwhile.
func (b *Browser) Script(expression string) string {
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	defer cancel()
	value, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return value
}

// Holds checks a field's value.
func (b *Browser) Holds(name, want string) {
	b.t.Helper()
	if got := b.Value(name); got != want {
		b.t.Errorf("the field %s holds %q, want %q", name, got, want)
	}
}
