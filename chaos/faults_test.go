package chaos

import (
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// A fault is a kind of thing that goes wrong.
type fault struct {
	name  string
	share int // Of every 100 faults. The kinds that stop all traffic for seconds are the rarest.
	cause func(*cluster, *rand.Rand)
}

var faults = []fault{
	{"node killed", 25, (*cluster).kill},
	{"node frozen", 22, (*cluster).freeze},
	{"connections cut", 40, (*cluster).cut},
	{"connections silent", 7, (*cluster).silence},
	{"database crashed", 4, (*cluster).crash},
	{"database switched over", 2, (*cluster).switchOver},
}

// drawFault returns the kind of a run's i-th fault. A run begins with each kind in turn, so
// that even a short run has them all.
func drawFault(random *rand.Rand, i int) fault {
	if i < len(faults) {
		return faults[i]
	}
	for { // A kind is kept as often as its share says.
		if kind := faults[random.IntN(len(faults))]; random.IntN(100) < kind.share {
			return kind
		}
	}
}

// victim returns a node that is not impaired, and waits for such a node if it must.
func (c *cluster) victim(random *rand.Rand) *node {
	c.t.Helper()
	i := random.IntN(len(c.nodes))
	testenv.Eventually(c.t, "a node that is not impaired", func() bool {
		i = (i + 1) % len(c.nodes)
		return !c.nodes[i].impaired.Load()
	})
	return c.nodes[i]
}

// impair keeps further faults off a node for a time, and then calls mend.
func (n *node) impair(length time.Duration, mend func()) {
	n.impaired.Store(true)
	time.AfterFunc(length, func() {
		mend()
		n.impaired.Store(false)
	})
}

func (c *cluster) kill(random *rand.Rand) {
	n := c.victim(random)
	n.process.Stop(syscall.SIGKILL)
	c.start(n)
}

// freeze sometimes lasts long enough for the other nodes to take the node's jobs, which it
// then wakes up and goes on with.
func (c *cluster) freeze(random *rand.Rand) {
	n := c.victim(random)
	n.process.Signal(syscall.SIGSTOP)
	n.impair(between(random, 200*time.Millisecond, 5*time.Second), func() { n.process.Signal(syscall.SIGCONT) })
}

func (c *cluster) cut(random *rand.Rand) { c.victim(random).relay.Cut() }

// silence has a node's open connections drop all that is sent. Most silences end within
// seconds, by a cut. One in ten outlasts the time in which a node must give them up by itself.
func (c *cluster) silence(random *rand.Rand) {
	n, length := c.victim(random), between(random, time.Second, 8*time.Second)
	if random.IntN(10) == 0 {
		length = 50 * time.Second
	}
	n.relay.Silence()
	n.impair(length, n.relay.Cut)
}

func (c *cluster) crash(*rand.Rand) {
	c.primary.Crash()
	c.primary.Start()
}

// switchOver promotes the replica, and brings the old primary back as a standby that lags.
// The address moves only after that, so the nodes first reconnect to the standby.
func (c *cluster) switchOver(random *rand.Rand) {
	c.standby.AwaitStreaming()
	c.primary.Stop()
	c.standby.Promote()
	c.primary, c.standby = c.standby, c.primary
	c.standby.Follow(c.primary, time.Second)
	time.Sleep(between(random, 0, 3*time.Second))
	c.application.MoveTo(c.primary.URL)
	for _, n := range c.nodes {
		n.relay.MoveTo(c.primary.URL)
	}
}
