package dispatch

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// errProxyDown ends a job's taking on of deliveries, so that the job can snooze.
var errProxyDown = errors.New("the egress proxy is down")

// proxyPause returns how long a delivery waits for the egress proxy before it tries again.
// The delivery keeps its slot meanwhile, so the rest of its webhook's backlog costs nothing.
func proxyPause() time.Duration { return 3*time.Second + rand.N(2*time.Second) }

// proxyAtFault reports whether an attempt failed through the operator's egress proxy. Such
// an attempt is not recorded, so it spends no retry and says nothing of the webhook's health.
func (d *Dispatcher) proxyAtFault(o webhook.Outcome, failuresBefore uint64) bool {
	unanswered := o.StatusCode == 0 && (o.Class == webhook.ClassRetry || o.Class == webhook.ClassThrottled)
	return unanswered && d.cfg.Proxy.AtFault(failuresBefore, o.Class == webhook.ClassThrottled)
}
