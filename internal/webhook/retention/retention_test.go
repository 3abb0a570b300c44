package retention_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook/retention"
)

func TestAChangeIsDescribedByWhatItDeletes(t *testing.T) {
	type loss = redialv1.PreviewRetentionResponse
	const nothingYet = " Nothing is that old yet, but all history is deleted once it is."
	for _, c := range []struct {
		loss     *loss
		destroys bool
		warning  string
	}{
		{&loss{}, false, ""},
		{&loss{ShorterRetention: durationpb.New(time.Hour)}, false, "The retention would be 1 hour." + nothingYet},
		{
			&loss{ShorterOwedRetention: durationpb.New(3 * time.Minute)}, true,
			"The owed retention would be 3 minutes." + nothingYet + " The unit m means minutes; for three months, write 90d.",
		},
		{
			&loss{ShorterRetention: durationpb.New(36 * time.Hour), AttemptCount: 1}, true,
			"The retention would be 36 hours. That deletes 0 events and 1 attempt at once, for good.",
		},
		{
			&loss{ShorterRetention: durationpb.New(48 * time.Hour), EventCount: 10_000, OwedCount: 1, Truncated: true}, true,
			"The retention would be 2 days. That deletes at least 10,000 events and 0 attempts at once, for good. Webhooks are still owed 1 event among them.",
		},
	} {
		if got := retention.Warning(c.loss); got != c.warning {
			t.Errorf("got %q, want %q", got, c.warning)
		}
		if got := retention.Destroys(c.loss); got != c.destroys {
			t.Errorf("%v destroys history: got %t, want %t", c.loss, got, c.destroys)
		}
	}
}
