package e2e

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A chain counts round trips in series: the longest row of them, over all connections, in
// which each began after the one before was answered. Trips side by side count once.
type chain struct {
	mu       sync.Mutex
	length   int
	restarts int
}

// restart returns the length so far, and begins again. Trips under way are not counted.
func (c *chain) restart() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	length := c.length
	c.length = 0
	c.restarts++
	return length
}

// tap watches one connection.
func (c *chain) tap() testenv.Tap {
	var place, restarts int // Of the trip under way. The place is 0 if there is none.
	return func(fromClient bool, _ []byte) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case fromClient && place == 0:
			place, restarts = c.length+1, c.restarts
		case !fromClient:
			if restarts == c.restarts {
				c.length = max(c.length, place)
			}
			place = 0
		}
	}
}

// A poll or a heartbeat can join a chain and lengthen it, but can never shorten it. So the
// shortest chains are the true ones, and the test publishes until it has seen a few.
func TestALonePublishReachesItsRequestInSixRoundTrips(t *testing.T) {
	t.Parallel()
	const most, wanted, tries = 6, 5, 100
	var trips chain
	relay := testenv.NewRelay(t, testenv.Database(t))
	relay.Observe(trips.tap)
	_, admin := testenv.Serve(t, relay.URL)

	arrivals := make(chan int, tries)
	receiver := testenv.NewReceiver(t)
	receiver.Handle(func(http.ResponseWriter, *http.Request) { arrivals <- trips.restart() })
	admin.CreateOrganization("acme")
	hook, _ := admin.CreateWebhook("acme", receiver.URL)
	key := testenv.Call(t, admin.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Scope: "publish"})
	api := admin.As(key.GetToken())

	var lengths []int
	for short := 0; short < wanted; {
		if len(lengths) == tries {
			t.Fatalf("round trips in series: got %v, want %d publishes with at most %d", slices.Sorted(slices.Values(lengths)), wanted, most)
		}
		trips.restart()
		testenv.Call(t, api.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", IdempotencyKey: rand.Text()})
		receiver.WaitFor(len(lengths) + 1) // Until the request has come, a call of the API would add trips.
		testenv.Eventually(t, "the attempt to be recorded", func() bool { return len(admin.Attempts(hook)) > len(lengths) })
		length := <-arrivals
		if length == 0 {
			t.Fatal("the relay saw no round trip, though a publish must be committed")
		}
		lengths = append(lengths, length)
		if length <= most {
			short++
		}
	}
	t.Logf("round trips in series: %v", lengths)
}
