package webhook_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func expectInvalid(t *testing.T, err error, mention string) {
	t.Helper()
	if !errors.Is(err, webhook.ErrInvalid) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got error %v, want a refusal that mentions %q", err, mention)
	}
}

func TestDataIsKeptAsItIsLessAByteOrderMark(t *testing.T) {
	for data, want := range map[string]string{"": "{}", "\uFEFF[1.0]\r\n": "[1.0]\r\n", `{"a":1, "a":2}`: `{"a":1, "a":2}`} {
		if got, refusal := webhook.ParseData([]byte(data)); string(got) != want || refusal != nil {
			t.Errorf("%q: got %q and error %v, want %q", data, got, refusal, want)
		}
	}
}

func TestDataThatIsNotOneJSONValueIsRefused(t *testing.T) {
	for data, mention := range map[string]string{
		" ":                            "must be JSON",
		`{'a':1}`:                      "at byte 2",
		`{},"type":"other"`:            "must be JSON",
		"\"caf\xe9\"":                  "UTF-8",
		strings.Repeat("[", 100_000):   "must be JSON",
		strings.Repeat("1", (1<<20)+1): "1 MiB",
	} {
		if _, refusal := webhook.ParseData([]byte(data)); refusal == nil {
			t.Errorf("%.40q was accepted", data)
		} else {
			expectInvalid(t, refusal, mention)
		}
	}
}
