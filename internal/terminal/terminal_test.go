package terminal_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/internal/terminal"
)

func TestEscapeDisarmsControlsAndKeepsTheRest(t *testing.T) {
	for text, want := range map[string]string{
		"Zoë 注文 👩\u200d💻 <b>":  "Zoë 注文 👩\u200d💻 <b>",
		"\x1b[2Jgone":          `\u001b[2Jgone`,
		"\u009b31m":            `\u009b31m`,
		"one\r\ntwo\tthree":    `one\r\ntwo\tthree`,
		"gpj.\u202eexe\u2028":  `gpj.\u202eexe\u2028`,
		"not \x9b valid UTF-8": "not \uFFFD valid UTF-8",
	} {
		if got := terminal.Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestEscapedJSONMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text")
		encoded, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if err := json.Unmarshal([]byte(terminal.Escape(string(encoded))), &got); err != nil || got != want {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestBlockKeepsEveryLineBehindItsMargin(t *testing.T) {
	if got, want := terminal.Block("| ", "a\r\nb\rc\n"), "| a\n| b\\rc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
