package testenv

import (
	"strings"
	"sync"
	"testing"
)

// A Buffer collects output. It is safe for concurrent use.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

// newBuffer returns a buffer whose end is printed if the test fails.
func newBuffer(tb testing.TB, name string) *Buffer {
	b := new(Buffer)
	tb.Cleanup(func() {
		const tail = 8 << 10
		if text := b.String(); tb.Failed() && text != "" {
			tb.Logf("%s:\n%s", name, text[max(len(text)-tail, 0):])
		}
	})
	return b
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
