package chaos

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// An operator holds all sending, or one organization's, and soon releases it.
type operator struct {
	t             *testing.T
	cluster       *cluster
	random        *rand.Rand
	organizations []string
	placed        int // How many holds. Read it only after the load has stopped.
}

// run takes a random step twice a second. Holds may overlap.
func (o *operator) run(ctx context.Context) {
	targets := append([]string{""}, o.organizations...) // The empty id stands for all.
	for ticks := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if o.random.IntN(5) == 0 {
			o.hold(targets[o.random.IntN(len(targets))])
		} else {
			o.releaseAll()
		}
	}
}

func (o *operator) anyNode() *testenv.API { return o.cluster.api(o.random.IntN(len(o.cluster.nodes))) }

func (o *operator) hold(organization string) {
	err := try(o.t, func(ctx context.Context) error {
		_, err := o.anyNode().Operations.HoldSending(ctx, &redialv1.HoldSendingRequest{OrganizationId: organization})
		return err
	})
	if err == nil {
		o.placed++
	}
}

// releaseAll asks which holds are in place, since a call that a fault has spoiled may still place one.
func (o *operator) releaseAll() {
	_ = try(o.t, func(ctx context.Context) error {
		list, err := o.anyNode().Operations.ListHolds(ctx, &redialv1.ListHoldsRequest{})
		for _, hold := range list.GetHolds() {
			if _, err := o.anyNode().Operations.ReleaseSending(ctx, &redialv1.ReleaseSendingRequest{OrganizationId: hold.GetOrganizationId()}); err != nil {
				return err
			}
		}
		return err
	})
}
