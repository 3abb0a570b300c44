package filter_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestPasses(t *testing.T) {
	t.Parallel()
	thousand := "[" + strings.Repeat("1,", 999) + "1]"
	for _, c := range []struct {
		expression, data string
		want             bool
	}{
		{``, `{}`, true},
		{`type == "order.paid"`, `{}`, true},
		{`type.startsWith("email.")`, `{}`, false},
		{`data.amount >= 100`, `{"amount": 100}`, true},
		{`data.amount >= 100`, `{"amount": 99.99}`, false},
		{`data.amount == 1`, `{"amount": 1.0}`, true},
		{`data.amount > 1.5`, `{"amount": 2}`, true},
		{`data.id == 9007199254740993`, `{"id": 9007199254740993}`, true},
		{`data.id == 9007199254740993`, `{"id": 9007199254740992}`, false},
		{`data.items.exists(i, i.n == 2)`, `{"items": [{"n": 1}, {"n": 2}]}`, true},
		{`2 in data`, `[1, 2]`, true},
		{`data.to.lowerAscii().endsWith("@example.com")`, `{"to": "A@EXAMPLE.COM"}`, true},
		{`!has(data.test)`, `{}`, true},
		{`data.?region.orValue("eu") == "eu"`, `{}`, true},
		{`data.owner == null`, `{"owner": null}`, true},

		// One that fails, or is not a truth value, or costs too much, does not match.
		{`data.missing != 1`, `{}`, false},
		{`data.amount > 1`, `{"amount": "2"}`, false},
		{`data.amount`, `{"amount": 1}`, false},
		{`data.items`, `{"items": [1]}`, false},
		{`data.all(a, a == 1)`, thousand, true},
		{`data.all(a, data.all(b, a == b))`, thousand, false},
	} {
		if err := filter.Check(c.expression); err != nil {
			t.Errorf("%s: %v", c.expression, err)
		}
		if got := filter.Passes(c.expression, &filter.Subject{Type: "order.paid", Data: []byte(c.data)}); got != c.want {
			t.Errorf("%s on %.50s: got %v, want %v", c.expression, c.data, got, c.want)
		}
	}
}

func TestCheckSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		`data.amount >`:     "line 1, column 14",
		`amount > 1`:        "undeclared reference to 'amount'",
		`type + "s"`:        "gives a string, not true or false",
		`type.matches("(")`: "regexp",
	} {
		if err := filter.Check(expression); !errors.Is(err, webhook.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", expression, err, want)
		}
	}
}
