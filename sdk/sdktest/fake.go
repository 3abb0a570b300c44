// Package sdktest is for an application's own tests, which then need no server. A [Fake]
// records what the application publishes, and a [Signer] makes the requests that its
// receiver would get.
package sdktest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/sdk"
)

// A Fake stands in for a server, in memory. It refuses a malformed event and honours
// idempotency keys as a server does. It has every organization, and no webhooks or
// catalog. It is safe for concurrent use.
type Fake struct {
	// Client is a real client, to give to the code under test. It publishes to the fake, and
	// does not retry. Any other call fails with [connect.CodeUnimplemented].
	Client *sdk.Client

	mu      sync.Mutex
	events  []Event
	keys    map[key]*keyOwner
	failure error
}

type key struct{ organizationID, idempotencyKey string }

// A keyOwner is the event that an idempotency key belongs to.
type keyOwner struct {
	Event
	requestID string
}

func (o *keyOwner) repeatedBy(event Event, requestID string) bool {
	return o.Type == event.Type && slices.Equal(o.Data, event.Data) && (requestID == "" || requestID == o.requestID)
}

// An Event is one that a [Fake] has accepted.
type Event struct {
	ID string
	// Data is the JSON that receivers would get. It hides the value that was published.
	Data json.RawMessage
	// The rest is as it was published, so Timestamp is zero if it was left out, and
	// IdempotencyKey is then a random one.
	sdk.Event
}

// NewFake returns a fake that has no events yet.
func NewFake() *Fake {
	f, mux := &Fake{keys: map[key]*keyOwner{}}, http.NewServeMux()
	const one, batch = redialv1connect.EventServicePublishEventProcedure, redialv1connect.EventServicePublishEventsProcedure
	mux.Handle(one, connect.NewUnaryHandlerSimple(one, f.publishEvent))
	mux.Handle(batch, connect.NewUnaryHandlerSimple(batch, f.publishEvents))
	f.Client, _ = sdk.New("http://fake.invalid", "fake", sdk.WithHTTPClient(inMemory{mux}), sdk.WithRetryFor(0)) // The URL and the token are sound.
	return f
}

// Events returns the events that have been accepted, oldest first, without duplicates.
func (f *Fake) Events() []Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

// Fail has every publish fail with a code, such as [connect.CodeUnavailable], until it is
// called again with 0.
func (f *Fake) Fail(code connect.Code) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failure = nil
	if code != 0 {
		f.failure = refusal(code, "the fake was told to fail")
	}
}

func (f *Fake) publishEvent(_ context.Context, req *redialv1.PublishEventRequest) (*redialv1.PublishEventResponse, error) {
	results, err := f.publish([]*redialv1.PublishEventRequest{req}, func(int) string { return "" })
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func (f *Fake) publishEvents(_ context.Context, req *redialv1.PublishEventsRequest) (*redialv1.PublishEventsResponse, error) {
	if count := len(req.GetEvents()); count == 0 || count > maxBatch {
		return nil, refusal(connect.CodeInvalidArgument, "events: there are %d, and a batch has 1 to %d", count, maxBatch)
	}
	results, err := f.publish(req.GetEvents(), func(i int) string { return fmt.Sprintf("events[%d].", i) })
	if err != nil {
		return nil, err
	}
	return &redialv1.PublishEventsResponse{Results: results}, nil
}

// publish accepts all of the events or none. A refusal begins with the place of the one at fault.
func (f *Fake) publish(requests []*redialv1.PublishEventRequest, place func(index int) string) ([]*redialv1.PublishEventResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, f.failure
	}
	events, results := f.events, make([]*redialv1.PublishEventResponse, len(requests))
	newKeys := map[key]*keyOwner{}
	for i, req := range requests {
		event, err := parseEvent(req)
		if err != nil {
			return nil, refusal(connect.CodeInvalidArgument, "%s%v", place(i), err)
		}
		k := key{event.OrganizationID, event.IdempotencyKey}
		switch owner := cmp.Or(f.keys[k], newKeys[k]); {
		case owner == nil || event.IdempotencyKey == "":
			events, newKeys[k] = append(events, event), &keyOwner{event, req.GetRequestId()}
			results[i] = &redialv1.PublishEventResponse{EventId: event.ID}
		case owner.repeatedBy(event, req.GetRequestId()):
			results[i] = &redialv1.PublishEventResponse{EventId: owner.ID, Duplicate: true}
		default:
			return nil, keyReused(place(i), event.IdempotencyKey)
		}
	}
	f.events = events
	maps.Copy(f.keys, newKeys)
	return results, nil
}

// inMemory is an HTTP client that calls a handler, and needs no network.
type inMemory struct{ http.Handler }

func (h inMemory) Do(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, req)
	return answer.Result(), nil
}
