package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

// An Email is what GET /emails/{id} answers.
type Email struct {
	Status string `json:"status"`
}

// An SMS is what GET /sms/{id} answers.
type SMS struct {
	Cost *Cost `json:"cost"` // Nil until something is priced.
}

// A Cost has two components, each null unless it is priced. In an event, Amount totals
// only those that the event itself carries.
type Cost struct {
	Amount      decimal.NullDecimal `json:"amount"`
	Transaction decimal.NullDecimal `json:"transaction_amount"`
	Passthrough decimal.NullDecimal `json:"passthrough_amount"`
}

// process is the slow part, which runs after the event has been acknowledged.
func process(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	switch {
	case event.Test:
		return nil
	case strings.HasPrefix(event.Type, "email."):
		return trackEmail(ctx, tx, event)
	case strings.HasPrefix(event.Type, "sms."):
		return trackSMS(ctx, tx, event)
	}
	return nil // A sender may add types at any time.
}

// trackEmail keeps the latest status, so email.accepted never undoes email.delivered.
func trackEmail(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	var data struct {
		ID string `json:"email_id"`
	}
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return err
	}
	return update(ctx, tx, "email", data.ID, func(status *receiver.Latest[string]) {
		status.Update(event, strings.TrimPrefix(event.Type, "email."))
	})
}

func viewEmail(status receiver.Latest[string]) Email { return Email{Status: status.Value} }

// trackSMS keeps each component of the cost from the latest event that priced it.
func trackSMS(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	var data struct {
		ID   string `json:"sms_id"`
		Cost Cost   `json:"cost"` // A null leaves every component null.
	}
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return err
	}
	return update(ctx, tx, "sms", data.ID, func(cost *receiver.Amounts) {
		cost.Update(event, map[string]decimal.NullDecimal{
			"transaction": data.Cost.Transaction,
			"passthrough": data.Cost.Passthrough,
		})
	})
}

func viewSMS(cost receiver.Amounts) SMS {
	total := cost.Total()
	if !total.Valid {
		return SMS{}
	}
	return SMS{Cost: &Cost{Amount: total, Transaction: cost.Get("transaction"), Passthrough: cost.Get("passthrough")}}
}
