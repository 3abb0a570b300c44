package queue

import (
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// countLifetime is how long a node may overlook the slots that other nodes take and free.
const countLifetime = 250 * time.Millisecond

// inFlightCounts remembers how many slots organizations hold: the number that was last
// read, with this node's own changes since then.
type inFlightCounts struct {
	byOrganization *lru.Cache[string, *inFlightCount]
}

type inFlightCount struct {
	slots  atomic.Int32
	readAt time.Time
}

func newInFlightCounts() inFlightCounts {
	counts, _ := lru.New[string, *inFlightCount](4096) // It fails only on a size below 1.
	return inFlightCounts{counts}
}

func (c inFlightCounts) recent(organizationID string) (slots int32, ok bool) {
	count, ok := c.byOrganization.Get(organizationID)
	if !ok || time.Since(count.readAt) > countLifetime {
		return 0, false
	}
	return count.slots.Load(), true
}

func (c inFlightCounts) set(organizationID string, slots int32) {
	count := &inFlightCount{readAt: time.Now()}
	count.slots.Store(slots)
	c.byOrganization.Add(organizationID, count)
}

// follow adds what a commit has changed.
func (c inFlightCounts) follow(lanes []*lane) {
	for _, l := range lanes {
		if count, ok := c.byOrganization.Peek(l.row.OrganizationID); ok {
			count.slots.Add(l.requestsGained())
		}
	}
}
