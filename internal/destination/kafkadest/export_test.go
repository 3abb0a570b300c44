package kafkadest

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (p *Producers) SetLimits(idleTimeout time.Duration, open int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idleTimeout, p.limit = idleTimeout, open
}

// AnyClient returns the client of one of the open producers, or nil if there is none.
func (p *Producers) AnyClient() *kgo.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.open {
		return l.client
	}
	return nil
}
