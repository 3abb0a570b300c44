package recovery

import (
	"context"
	"sync"
)

// maxSearches leaves most of the general pool to other calls, since a search may scan for long.
const maxSearches = 2

// A searchGate lets a node run [maxSearches] searches for events at once, and one for each organization.
type searchGate struct {
	slots   chan struct{}
	current sync.Map // By organization, a channel that is closed when its search ends.
}

func newSearchGate() *searchGate {
	return &searchGate{slots: make(chan struct{}, maxSearches)}
}

// enter waits for the organization's earlier search and only then for a slot, so that its other
// searches do not queue ahead of anyone else's.
func (g *searchGate) enter(ctx context.Context, organizationID string) (leave func(), err error) {
	own := make(chan struct{})
	for {
		earlier, taken := g.current.LoadOrStore(organizationID, own)
		if !taken {
			break
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	finish := func() {
		g.current.Delete(organizationID)
		close(own)
	}
	select {
	case g.slots <- struct{}{}:
		return func() { <-g.slots; finish() }, nil
	case <-ctx.Done():
		finish()
		return nil, ctx.Err()
	}
}
