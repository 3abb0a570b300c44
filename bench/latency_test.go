package bench

import (
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A watcher measures the latency of ten customers' events while something else happens.
type watcher struct {
	*rig
	customers []string
}

func (r *rig) newWatcher() watcher {
	w := watcher{r, r.customers()}
	r.trickle(w.customers, 1, lasting(500*time.Millisecond))
	return w
}

// watch returns latencies in milliseconds, and how long the other work took.
func (w watcher) watch(name string, meanwhile func()) (p50, p99 float64, took time.Duration) {
	var latencies []time.Duration
	w.probed(name, func() { latencies = w.trickle(w.customers, 1, func() { took = timed(meanwhile) }) })
	return milliseconds(quantile(latencies, 0.5)), milliseconds(quantile(latencies, 0.99)), took
}

// recordDisturbance records a p99 beside other work, and compares it with the turn's p99 alone.
func (w watcher) recordDisturbance(t table, work string, p99, alone float64) {
	w.record(figure{t, "p99 beside " + work, "ms", target{}}, p99)
	w.record(figure{t, "p99 beside " + work + ", over p99 alone", "times", atMost(2)}, p99/alone)
}

func BenchmarkLatencyFar(b *testing.B) {
	compare(b, far, func(r *rig) {
		p50, p99, _ := r.newWatcher().watch("latency-far", lasting(3*time.Second))
		r.record(figure{latency, "p50, far", "ms", noWorse}, p50)
		r.record(figure{latency, "p99, far", "ms", target{}}, p99)
	})
}

func BenchmarkLatencyNear(b *testing.B) {
	compare(b, near, func(r *rig) {
		w := r.newWatcher()
		p50, alone, _ := w.watch("latency-near", lasting(4*time.Second))
		r.record(figure{latency, "p50, near", "ms", noWorse}, p50)
		r.record(figure{latency, "p99, near", "ms", target{}}, alone)
		w.besideHangingWebhooks(alone)
		w.besideOrderedBatch(alone)
	})
}

func (w watcher) besideHangingWebhooks(alone float64) {
	// The watch outlasts the timeout, so it takes in the moment when all hanging requests
	// fail and the next ones start.
	const timeout, watch = 4 * time.Second, 5 * time.Second
	testenv.Call(w.b, w.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: &redialv1.Policy{
		Name: "impatient", ResponseTimeout: durationpb.New(timeout), RetryDelays: []*durationpb.Duration{durationpb.New(time.Hour)},
	}})
	w.CreateOrganization("hanging")
	hanger, hooks := newHanger(w.b), make([]string, 200)
	for i := range hooks {
		hooks[i], _ = w.CreateWebhook("hanging", hanger.URL, testenv.WithPolicy("impatient"))
	}
	_, err := w.publish([]string{"hanging"}, 0, 25)
	must(w.b, err)
	_, p99, _ := w.watch("hanging", lasting(watch))
	w.recordDisturbance(latency, "200 hanging webhooks", p99, alone)
	w.recordPeakMemory("200 hanging webhooks")

	for _, hook := range hooks {
		w.SetStatus(hook, "paused")
	}
	hanger.CloseClientConnections()
	w.until(`sum(in_flight) = 0 FROM redial.lanes`)
}

// besideOrderedBatch publishes as many events and deliveries as a batch may have.
func (w watcher) besideOrderedBatch(alone float64) {
	const webhooks = 50
	w.CreateOrganization("ordered")
	receiver := newReceiver(w.b)
	for range webhooks {
		w.CreateWebhook("ordered", receiver.url, signed, func(req *redialv1.CreateWebhookRequest) { req.Ordered = true })
	}
	batch := &redialv1.PublishEventsRequest{Events: make([]*redialv1.PublishEventRequest, min(scaled(1000), 1000))}
	for i := range batch.GetEvents() {
		batch.Events[i] = w.event("ordered", i)
		batch.Events[i].OrderingKey = strconv.Itoa(i)
	}
	_, p99, took := w.watch("ordered-batch", func() { testenv.Call(w.b, w.Events.PublishEvents, batch) })
	work := english.Sprintf("a batch of %d ordered deliveries", webhooks*len(batch.GetEvents()))
	w.recordDisturbance(latency, work, p99, alone)
	w.record(figure{latency, "Publishing " + work, "s", target{}}, took.Seconds())
	w.recordPeakMemory(work)
}
