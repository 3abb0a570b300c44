package operate

import (
	"slices"
	"strconv"
	"testing"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestAReachAddsUpItsBatchesByWebhook(t *testing.T) {
	var r Reach
	r.add([]store.ListReachedRow{
		{OrganizationID: "globex", WebhookID: "whk_1", Count: 2, Events: 3},
		{OrganizationID: "acme", WebhookID: "whk_2", Count: 3, Events: 3},
	})
	r.add(nil)
	r.add([]store.ListReachedRow{{OrganizationID: "globex", WebhookID: "whk_1", Count: 4, Events: 4}})

	got, total := r.Webhooks()
	want := []webhook.Count{{OrganizationID: "acme", WebhookID: "whk_2", Events: 3}, {OrganizationID: "globex", WebhookID: "whk_1", Events: 6}}
	if r.Events != 7 || total != 2 || !slices.Equal(got, want) {
		t.Errorf("got %d events at %d webhooks: %v; want 7 at %v", r.Events, total, got, want)
	}
}

func TestAReachListsTwentyThousandWebhooksAndCountsAll(t *testing.T) {
	var r Reach
	for i := range 20_001 {
		r.add([]store.ListReachedRow{{WebhookID: strconv.Itoa(i)}})
	}
	if listed, total := r.Webhooks(); len(listed) != 20_000 || total != 20_001 {
		t.Errorf("got %d of %d", len(listed), total)
	}
}
