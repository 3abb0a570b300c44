package webhook_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func secretOf(size int) webhook.Secret { return webhook.Secret{Key: bytes.Repeat([]byte{0xfb}, size)} }

func TestASecretIsReadAsItWasPasted(t *testing.T) {
	for _, size := range []int{24, 32, 64} {
		text := secretOf(size).Reveal()
		for _, pasted := range []string{text, " " + text + "\r\n", strings.TrimRight(text, "=")} {
			if got, err := webhook.ParseSecret(pasted); err != nil || got.Reveal() != text {
				t.Errorf("%q: got %s and error %v", pasted, got.Reveal(), err)
			}
		}
	}
	for _, bad := range []string{secretOf(23).Reveal(), secretOf(65).Reveal(), strings.TrimPrefix(secretOf(32).Reveal(), "whsec_"), "whsec_" + strings.Repeat("!", 44)} {
		_, err := webhook.ParseSecret(bad)
		expectInvalid(t, err, "secret: must be whsec_")
	}
}

func TestNoSecretMeansARandomOne(t *testing.T) {
	a, errA := webhook.ParseSecret("")
	b, errB := webhook.ParseSecret("")

	if errA != nil || errB != nil || len(a.Key) != 32 || bytes.Equal(a.Key, b.Key) {
		t.Errorf("got keys %x and %x, and errors %v and %v", a.Key, b.Key, errA, errB)
	}
}

func TestARotationShortensOldSecretsLivesAndNeverLengthensThem(t *testing.T) {
	c := webhook.Credentials{Secrets: []webhook.Secret{{Key: []byte("a")}}}
	for _, step := range []struct {
		key     string
		overlap time.Duration
		want    string
	}{
		{"b", 2 * time.Hour, "b a:2h0m0s"},
		{"c", 3 * time.Hour, "c b:3h0m0s a:2h0m0s"},
		{"c", 3 * time.Hour, "c b:3h0m0s a:2h0m0s"},
		{"a", time.Hour, "a c:1h0m0s b:1h0m0s"},
		{"d", 0, "d"},
	} {
		err := c.Rotate(webhook.Secret{Key: []byte(step.key)}, step.overlap, now)

		lives := []string{string(c.Secrets[0].Key)}
		for _, old := range c.Secrets[1:] {
			lives = append(lives, fmt.Sprintf("%s:%v", old.Key, old.ExpiresAt.Sub(now)))
		}
		if got := strings.Join(lives, " "); got != step.want || err != nil {
			t.Fatalf("after a rotation to %s got %s and error %v, want %s", step.key, got, err, step.want)
		}
	}
}
