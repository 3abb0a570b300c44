package receiver

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// An Event is a webhook whose signature has been verified.
type Event struct {
	// ID is its webhook-id, which is the same on every retry, replay and resend.
	ID string
	// Type says what happened. It is empty if the body is data alone.
	Type string
	// Timestamp is when it occurred. It is zero if the body is data alone: the
	// webhook-timestamp header can't stand in, being the time of one attempt.
	Timestamp time.Time
	// Data is the publisher's JSON.
	Data json.RawMessage
	// Body is the request's body, byte for byte.
	Body []byte
	// Test marks a test request, whose data is only an example.
	Test bool
}

// Data decodes an event's data into a type of the caller's, as [json.Unmarshal] does. Fields
// that the type lacks are ignored, so the sender can add some.
func Data[T any](event Event) (T, error) {
	var data T
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return data, fmt.Errorf("the data of event %s does not fit %T: %w", event.ID, data, err)
	}
	return data, nil
}

// decode fills in the fields that come from the body.
func (e *Event) decode(dataOnly bool) error {
	if dataOnly {
		if !json.Valid(e.Body) {
			return errors.New("the body is not JSON")
		}
		e.Data = e.Body
		return nil
	}
	var envelope struct {
		Type      string          `json:"type"`
		Timestamp *time.Time      `json:"timestamp"`
		Data      json.RawMessage `json:"data"`
	}
	const advice = `if the webhook's body_format is "data", set DataOnly`
	if err := json.Unmarshal(e.Body, &envelope); err != nil {
		return fmt.Errorf("the body is not an envelope (%w); %s", err, advice)
	}
	if envelope.Type == "" || envelope.Timestamp == nil || envelope.Data == nil {
		return fmt.Errorf("the body lacks type, timestamp or data; %s", advice)
	}
	e.Type, e.Timestamp, e.Data = envelope.Type, *envelope.Timestamp, envelope.Data
	return nil
}
