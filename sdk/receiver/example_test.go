package receiver_test

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

func ExampleLatest() {
	now := time.Now()
	accepted := receiver.Event{ID: "evt_1", Timestamp: now}
	delivered := receiver.Event{ID: "evt_2", Timestamp: now.Add(time.Second)}

	var status receiver.Latest[string]
	status.Update(delivered, "delivered")
	status.Update(accepted, "accepted") // It arrives second, but occurred first.
	fmt.Println(status.Value)
	// Output: delivered
}

func ExampleAmounts() {
	now := time.Now()
	var cost receiver.Amounts
	merge := func(event receiver.Event, name, amount string) {
		price := decimal.NewNullDecimal(decimal.RequireFromString(amount))
		cost.Update(event, map[string]decimal.NullDecimal{name: price})
	}

	merge(receiver.Event{ID: "evt_2", Timestamp: now.Add(time.Second)}, "passthrough", "0.003")
	merge(receiver.Event{ID: "evt_1", Timestamp: now}, "transaction", "0.0079")
	fmt.Println(cost.Total().Decimal)
	// Output: 0.0109
}
