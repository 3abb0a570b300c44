// Package application stands for a program that had its own Go and pgx before it met Redial.
package application

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/sdk"
	"github.com/redial-webhooks/redial/sdk/receiver"
	"github.com/redial-webhooks/redial/sdk/sdktest"
)

var event = sdk.Event{OrganizationID: "acme", Type: "invoice.paid", Data: 42}

// It only has to compile with the application's pgx.
var _ = func(ctx context.Context, tx pgx.Tx) error { return sdk.PublishPgxTx(ctx, tx, event) }

func TestAnEventIsPublishedAndReceived(t *testing.T) {
	fake, signer := sdktest.NewFake(), sdktest.NewSigner()
	if _, err := fake.Client.Publish(t.Context(), event); err != nil {
		t.Fatal(err)
	}
	verifier, err := receiver.NewVerifier(receiver.VerifierConfig{Secret: signer.Secret})
	if err != nil {
		t.Fatal(err)
	}
	published := fake.Events()[0]
	got, err := verifier.Verify(signer.Sign(t, sdktest.Message{Type: published.Type, Data: published.Data}))
	if err != nil || string(got.Data) != "42" {
		t.Errorf("got %+v, %v", got, err)
	}
}
