package dispatch

import (
	"strconv"
	"testing"

	"github.com/redial-webhooks/redial/internal/budget"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The figure is in docs/limits.md.
func TestAbout600OrganizationsThatHangUseUpTheBudget(t *testing.T) {
	const window = 4
	d := New(Config{Memory: budget.New(MemoryBytes)})
	hanging := 0
	for ; ; hanging++ {
		event := webhook.Event{OrganizationID: strconv.Itoa(hanging / window)}
		if d.reserveAtOnce(&task{Claim: &queue.Claim{Event: event, Size: 1 << 10}}) == nil {
			break
		}
	}
	if organizations := hanging / window; organizations < 550 || organizations > 650 {
		t.Errorf("the attempts of %d organizations fit, want about 600", organizations)
	}
}
