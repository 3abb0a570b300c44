package receiver_test

import (
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

func TestDataIsDecodedOrItsEventIsNamed(t *testing.T) {
	t.Parallel()
	event := receiver.Event{ID: "evt_1", Type: "invoice.paid", Data: []byte(`{"invoice":9007199254740993,"new":true}`)}
	if got, err := receiver.Data[struct{ Invoice int64 }](event); err != nil || got.Invoice != 9007199254740993 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := receiver.Data[struct{ Invoice string }](event); err == nil || !strings.Contains(err.Error(), "evt_1") {
		t.Errorf("got the error %v, want one that names the event", err)
	}
}
