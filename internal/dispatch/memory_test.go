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

// The figure is in docs/limits.md.
func TestAbout600OrganizationsThatHangUseUpTheBudget(t *testing.T) {
	const window = 4
	d := New(Config{Memory: budget.New(MemoryBytes)})
	hanging := 0
	for ; ; hanging++ {
		event := webhook.Event{OrganizationID: strconv.Itoa(hanging / window)}
		if d.reserveAtOnce(&task{Claim: &queue.Claim{Event: event, Size: 1 << 10}, target: targetOf(webhook.KindHTTP)}) == nil {
			break
		}
	}
	if organizations := hanging / window; organizations < 550 || organizations > 650 {
		t.Errorf("the attempts of %d organizations fit, want about 600", organizations)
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
