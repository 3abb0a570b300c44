package chaos

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A customer is an organization with four webhooks, each of which gets all of its events.
// The customer leaves the plain, the ordered and the pull webhook alone, and meddles with the fragile webhook.
type customer struct {
	t                               *testing.T
	cluster                         *cluster
	random                          *rand.Rand
	publishers                      []*publisher
	plain, ordered, pulled, fragile *receiver
}

// newCustomer creates the organization. With allOrdered, its pull webhook and its fragile webhook are ordered too.
func newCustomer(t *testing.T, c *cluster, organization string, allOrdered bool, random *rand.Rand) *customer {
	t.Helper()
	api := c.api(0)
	api.CreateOrganization(organization, func(req *redialv1.CreateOrganizationRequest) { req.DailyReplayQuota = new(int32(10_000)) })
	add := func(kind string, policy *redialv1.Policy, ordered bool) *receiver {
		r := newReceiver(t, rand.New(rand.NewPCG(random.Uint64(), 0)))
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ordered = ordered && policy == stubborn // A key goes on without an event that has failed for good.
		r.webhookID, r.secret = api.CreateWebhook(organization, "", func(req *redialv1.CreateWebhookRequest) {
			req.Kind, req.Policy, req.Ordered, req.BodyFormat = kind, policy.GetName(), ordered, "data"
			if kind == "http" {
				req.Url = r.url
			}
		})
		return r
	}
	return &customer{
		t: t, cluster: c, random: random,
		plain: add("http", stubborn, false), ordered: add("http", stubborn, true),
		pulled: add("pull", stubborn, allOrdered), fragile: add("http", fragile, allOrdered),
	}
}

func (c *customer) receivers() []*receiver {
	return []*receiver{c.plain, c.ordered, c.pulled, c.fragile}
}

// run takes a random step twice a second. A step that a fault spoils is not repeated.
func (c *customer) run(ctx context.Context) {
	steps := []func(context.Context, *testenv.API) error{
		c.setDown(true), c.setDown(false), c.setDown(false),
		c.setStatus("paused"), c.setStatus("active"),
		c.replay, c.recover, c.recover, c.cancelLatestReplay,
	}
	for ticks := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-ticks {
		step, api := steps[c.random.IntN(len(steps))], c.anyNode()
		_ = try(c.t, func(ctx context.Context) error { return step(ctx, api) })
	}
}

func (c *customer) anyNode() *testenv.API { return c.cluster.api(c.random.IntN(len(c.cluster.nodes))) }

func (c *customer) setDown(down bool) func(context.Context, *testenv.API) error {
	return func(context.Context, *testenv.API) error {
		c.fragile.down.Store(down)
		return nil
	}
}

func (c *customer) setStatus(status string) func(context.Context, *testenv.API) error {
	return func(ctx context.Context, api *testenv.API) error {
		_, err := api.Webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{WebhookId: c.fragile.webhookID, Status: &status})
		return err
	}
}

func (c *customer) replay(ctx context.Context, api *testenv.API) error {
	since := time.Now().Add(-between(c.random, time.Second, 30*time.Second))
	_, err := api.Webhooks.CreateWebhookReplay(ctx, &redialv1.CreateWebhookReplayRequest{
		WebhookId: c.fragile.webhookID, Since: timestamppb.New(since), IncludeMissed: c.random.IntN(2) == 0,
	})
	return err
}

func (c *customer) recover(ctx context.Context, api *testenv.API) error {
	_, err := api.Webhooks.RecoverWebhook(ctx, &redialv1.RecoverWebhookRequest{WebhookId: c.fragile.webhookID})
	return err
}

func (c *customer) cancelLatestReplay(ctx context.Context, api *testenv.API) error {
	list, err := api.Webhooks.ListWebhookReplays(ctx, &redialv1.ListWebhookReplaysRequest{WebhookId: c.fragile.webhookID, PageSize: 1})
	for _, replay := range list.GetReplays() {
		_, err = api.Webhooks.CancelWebhookReplay(ctx, &redialv1.CancelWebhookReplayRequest{ReplayId: replay.GetId()})
	}
	return err
}

// catchUp mends the fragile webhook's receiver and recovers. It reports whether the server
// said that nothing was owed.
func (c *customer) catchUp() (nothingOwed bool) {
	c.fragile.down.Store(false)
	_ = try(c.t, func(ctx context.Context) error {
		res, err := c.anyNode().Webhooks.RecoverWebhook(ctx, &redialv1.RecoverWebhookRequest{WebhookId: c.fragile.webhookID})
		nothingOwed = err == nil && res.GetCount() == 0
		return err
	})
	return nothingOwed
}
