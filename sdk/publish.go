package sdk

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/sdk/internal/jsontext"
)

// Publish stores an event and queues its deliveries, and returns once both are committed.
//
// While the server is unavailable or the connection is lost it tries again, for as long
// as [WithRetryFor] and the context allow. An event with no idempotency key is given a
// random one, so that these retries never double it.
func (c *Client) Publish(ctx context.Context, event Event) (*redialv1.PublishEventResponse, error) {
	req, err := event.request()
	if err != nil {
		return nil, err
	}
	res, err := retry(ctx, c.retryFor, c.Events.PublishEvent, req)
	if err != nil {
		return nil, err
	}
	event.settle(res)
	return res, nil
}

// PublishBatch is [Client.Publish] for all of up to 1,000 events, or none. The results
// are in the order of the events, and an error names the index at fault, from 0.
func (c *Client) PublishBatch(ctx context.Context, events []Event) ([]*redialv1.PublishEventResponse, error) {
	if len(events) == 0 {
		return nil, nil
	}
	req := &redialv1.PublishEventsRequest{Events: make([]*redialv1.PublishEventRequest, len(events))}
	for i, event := range events {
		var err error
		if req.Events[i], err = event.request(); err != nil {
			return nil, fmt.Errorf("events[%d].%w", i, err)
		}
	}
	res, err := retry(ctx, c.retryFor, c.Events.PublishEvents, req)
	if err != nil {
		return nil, err
	}
	for i, result := range res.GetResults() {
		events[i].settle(result)
	}
	return res.GetResults(), nil
}

func (e Event) request() (*redialv1.PublishEventRequest, error) {
	data, err := jsontext.Of(e.Data)
	if err != nil {
		return nil, err
	}
	req := &redialv1.PublishEventRequest{
		OrganizationId: e.OrganizationID,
		Type:           e.Type,
		Data:           data,
		Tags:           e.Tags,
		Channels:       e.Channels,
		IdempotencyKey: cmp.Or(e.IdempotencyKey, "auto_"+rand.Text()),
		OrderingKey:    e.OrderingKey,
	}
	if !e.Timestamp.IsZero() {
		req.Timestamp = timestamppb.New(e.Timestamp)
	}
	return req, nil
}

// settle hides the random key's work. Only an earlier try of the same call can have used
// that key, so to the caller the event is new.
func (e Event) settle(res *redialv1.PublishEventResponse) {
	res.Duplicate = res.GetDuplicate() && e.IdempotencyKey != ""
}
