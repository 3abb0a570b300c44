package webhook_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestSubscriptionsAreTrimmedAndLoseTheirRepeats(t *testing.T) {
	got, err := webhook.ParseSubscriptions([]string{" a.b ", "*", "a.b", "a-1.B_2.*\n"})

	if want := []string{"a.b", "*", "a-1.B_2.*"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestAMalformedSubscriptionIsRefusedByItsIndex(t *testing.T) {
	for _, bad := range []string{"", "a b", ".*", "a*", "a@*", "a:**", `a"`, `a\`, "*.a", "a.*.b", "a,b", "é", strings.Repeat("a", 256)} {
		_, err := webhook.ParseSubscriptions([]string{"*", bad})
		expectInvalid(t, err, "events[1]")
	}
}

// Publishing looks subscriptions up by a type, and a replay looks types up by a subscription.
func TestBothWaysOfMatchingAgree(t *testing.T) {
	for subscription, want := range map[string]bool{
		"*": true, "ab.*": true, "ab.c.*": true, "ab.c.d:*": true, "ab.c.d:e/*": true, "ab.c.d:e/f": true,
		"a.*": false, "ab": false, "ab.c": false, "ab:*": false, "ab.c.d/*": false, "ab.c.d:e/f/*": false, "AB.*": false,
	} {
		const eventType = "ab.c.d:e/f"
		types, prefixes := webhook.SplitSubscriptions([]string{subscription})
		byType := slices.Contains(webhook.SubscriptionsTo(eventType), subscription)
		bySubscription := slices.Contains(types, eventType) || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(eventType, p) })
		if byType != want || bySubscription != want {
			t.Errorf("%s: got %t and %t, want %t", subscription, byType, bySubscription, want)
		}
	}
}
