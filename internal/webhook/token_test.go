package webhook_test

import (
	"testing"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestOnlyTheBearerSchemeGivesAToken(t *testing.T) {
	for authorization, want := range map[string]string{
		"Bearer abc":    "abc",
		"bearer   abc ": "abc",
		"Bearer":        "",
		"Basic abc":     "",
		"abc":           "",
		"":              "",
	} {
		if got := webhook.BearerToken(authorization); got != want {
			t.Errorf("%q gave the token %q, want %q", authorization, got, want)
		}
	}
}
