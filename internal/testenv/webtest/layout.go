package webtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a directory in which to save pictures of every page")

// Inspect checks that the page names its controls and fits screens of three widths, and photographs it.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	if unnamed := Evaluate[[]string](b, `[...document.querySelectorAll("a, button, input:not([type=hidden]), select, textarea")]
		.filter(e => !(e.labels?.[0] ?? e).textContent.trim()).map(e => e.outerHTML)`); len(unnamed) > 0 {
		b.t.Errorf("%s has controls with no name: %q", name, unnamed)
	}
	for _, width := range []int64{360, 840, 1200} {
		Run(b, chromedp.EmulateViewport(width, 700))
		if got := Evaluate[int64](b, "document.documentElement.scrollWidth"); got > width {
			b.t.Errorf("%s is %d pixels wide on a screen of %d", name, got, width)
		}
		b.Photograph(fmt.Sprint(name, "-", width))
	}
}

// Picture photographs the page, narrow and wide, if screenshots were asked for.
func (b *Browser) Picture(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	Run(b, chromedp.EmulateViewport(360, 700))
	b.Photograph(name + "-360")
	Run(b, chromedp.EmulateViewport(1200, 900))
	b.Photograph(name + "-1200")
}

// Photograph saves the whole page in each theme, if screenshots were asked for.
func (b *Browser) Photograph(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			b.t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), Run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}
