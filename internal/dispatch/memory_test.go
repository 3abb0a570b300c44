package dispatch

import (
	"strconv"
	"testing"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/memory/budget"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func targetOf(kind webhook.Kind) *target { return &target{Target: &destination.Target{Kind: kind}} }

// The lowest of these figures is in docs/operators/limits.md.
func TestHowManyOrganizationsMayHangBeforeAnotherWaits(t *testing.T) {
	for _, c := range []struct{ attemptsOfEach, quietSize, want int }{{4, 1 << 10, 1300}, {4, 1 << 20, 1200}, {1000, 1 << 10, 800}, {1000, 1 << 20, 700}} {
		d, hanging := New(Config{Memory: NewMemory()}), 0
		attempt := func(organizationID string, size int) *budget.Grant {
			return d.cfg.Memory.TryTake(organizationID, costOf(&task{Claim: &queue.Claim{Size: size}, target: targetOf(webhook.KindHTTP)}))
		}
		for quiet := attempt("quiet", c.quietSize); quiet != nil; quiet = attempt("quiet", c.quietSize) {
			quiet.Release()
			for range c.attemptsOfEach {
				attempt(strconv.Itoa(hanging), 1<<10)
			}
			hanging++
		}
		if hanging < c.want || hanging > c.want+100 {
			t.Errorf("%+v: the quiet organization waits beside %d", c, hanging)
		}
	}
}

func TestOnlyARequestCanShareALargeBodyForFree(t *testing.T) {
	const size = 1 << 20
	for kind, shares := range map[webhook.Kind]bool{webhook.KindHTTP: true, webhook.KindSQS: false, webhook.KindKafka: false} {
		if cost := ownCostOf(&task{Claim: &queue.Claim{Size: size}, target: targetOf(kind)}); (cost < size) != shares {
			t.Errorf("%s: an attempt costs %d bytes beside a shared body of %d", kind, cost, size)
		}
	}
}
