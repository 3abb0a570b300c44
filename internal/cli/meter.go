package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const logProgressEvery = 5 * time.Second

// A meter shows how far a long step has come: as a bar on a terminal, and elsewhere, as in
// the log of a CI job, as a line every few seconds. It is safe for concurrent use.
type meter struct {
	label string

	mu       sync.Mutex
	done     int
	loggedAt time.Time
	bar      *progressbar.ProgressBar // Made once the total is known.
}

func newMeter(label string) *meter { return &meter{label: label, loggedAt: time.Now()} }

// add counts n more items of the total as done.
func (m *meter) add(n, total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bar == nil {
		m.bar = progress(int64(total), m.label)
	}
	m.done += n
	_ = m.bar.Add(n) // A bar that cannot be drawn must not stop the work.
	if time.Since(m.loggedAt) >= logProgressEvery && !term.IsTerminal(int(os.Stderr.Fd())) {
		m.loggedAt = time.Now()
		note("%s: %d of %d", m.label, m.done, total)
	}
}

// clear takes the bar off the screen, until it is next drawn.
func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bar != nil && term.IsTerminal(int(os.Stderr.Fd())) {
		_ = m.bar.Clear()
	}
}
