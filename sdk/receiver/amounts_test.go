package receiver_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

func components(t *testing.T, text string) (parsed map[string]decimal.NullDecimal) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &parsed))
	return parsed
}

func show(amount decimal.NullDecimal) string {
	if !amount.Valid {
		return "null"
	}
	return amount.Decimal.String()
}

func TestEachComponentComesFromTheLatestEventThatPricedIt(t *testing.T) {
	t.Parallel()
	var cost receiver.Amounts
	for _, step := range []struct {
		why        string
		at         int // In seconds after noon.
		components string
		want       string // The transaction, the passthrough and the total.
	}{
		{"a null cost prices nothing", 9, `null`, "null null null"},
		{"nor do null components", 8, `{"transaction":null,"passthrough":null}`, "null null null"},
		{"the total is of what is priced", 3, `{"transaction":null,"passthrough":"0.2"}`, "null 0.2 0.2"},
		{"an older event fills a gap, exactly", 1, `{"transaction":"0.1","passthrough":"7"}`, "0.1 0.2 0.3"},
		{"null is not zero", 4, `{"transaction":null}`, "0.1 0.2 0.3"},
		{"zero is a price", 5, `{"passthrough":"0"}`, "0.1 0 0.1"},
		{"no digit is lost", 6, `{"passthrough":"9007199254740993.000000000000000001"}`,
			"0.1 9007199254740993.000000000000000001 9007199254740993.100000000000000001"},
	} {
		cost.Update(eventAt("evt_1", time.Duration(step.at)*time.Second), components(t, step.components))
		if got := show(cost.Get("transaction")) + " " + show(cost.Get("passthrough")) + " " + show(cost.Total()); got != step.want {
			t.Fatalf("%s: got %s, want %s", step.why, got, step.want)
		}
	}
}

func TestAmountsAreTheSameInAnyOrderWithDuplicates(t *testing.T) {
	t.Parallel()
	names := []string{"transaction", "passthrough"}
	rapid.Check(t, func(t *rapid.T) {
		events := drawHistory(t)
		payloads := make([]map[string]decimal.NullDecimal, len(events))
		millionths := map[string]int64{} // The model takes the events in order, and adds integers.
		for i := range events {
			payloads[i] = map[string]decimal.NullDecimal{}
			for _, name := range names {
				payloads[i][name] = decimal.NullDecimal{}
				if price := rapid.Ptr(rapid.Int64Range(-1e17, 1e17), true).Draw(t, name); price != nil {
					payloads[i][name], millionths[name] = decimal.NewNullDecimal(decimal.New(*price, -6)), *price
				}
			}
		}

		var cost receiver.Amounts
		for _, i := range drawArrivals(t, len(events)) {
			cost.Update(events[i], payloads[i])
			cost = saveAndLoad(t, cost)
		}

		check := func(name string, got decimal.NullDecimal, millionths int64, priced bool) {
			if want := (decimal.NullDecimal{Decimal: decimal.New(millionths, -6), Valid: priced}); show(got) != show(want) {
				t.Fatalf("%s: got %s, want %s", name, show(got), show(want))
			}
		}
		var total int64
		for _, name := range names {
			price, priced := millionths[name]
			check(name, cost.Get(name), price, priced)
			total += price
		}
		check("total", cost.Total(), total, len(millionths) > 0)
	})
}
