package svixapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A message is what Redial calls an event.
type message struct {
	ID        string          `json:"id"`
	EventID   string          `json:"eventId,omitempty"`
	EventType string          `json:"eventType"`
	Payload   json.RawMessage `json:"payload"`
	Channels  []string        `json:"channels,omitempty"`
	Tags      []string        `json:"tags,omitempty"`
	Timestamp time.Time       `json:"timestamp"`
}

func (r *request) packMessage(e *redialv1.Event) message {
	m := message{
		ID: e.GetId(), EventType: e.GetType(), Channels: e.GetChannels(), Tags: e.GetTags(), Timestamp: webhook.EventID.Time(e.GetId()),
	}
	if uidForm.MatchString(e.GetIdempotencyKey()) {
		m.EventID = e.GetIdempotencyKey()
	}
	switch {
	case r.hidesContent():
		m.Payload = json.RawMessage(`{}`)
	case e.GetErased():
		m.Payload = json.RawMessage(`{"expired":true}`)
	default:
		m.Payload = json.RawMessage(e.GetData())
	}
	return m
}

// wantsEvent reports whether an event passes the filters on type, channel and tag.
func (p parameters) wantsEvent(e *redialv1.Event) bool {
	return p.wantsType(e.GetType()) &&
		(p.channel == "" || slices.Contains(e.GetChannels(), p.channel)) &&
		(p.tag == "" || slices.Contains(e.GetTags(), p.tag))
}

// message returns the event that the path names by its id or its eventId, with its deliveries.
func (r *request) message(ctx context.Context) (*redialv1.GetEventResponse, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return nil, err
	}
	name := r.http.PathValue("msg")
	if webhook.EventID.Matches(name) {
		res, err := r.redial.Events.GetEvent(ctx, &redialv1.GetEventRequest{EventId: name})
		if res.GetEvent().GetOrganizationId() == organizationID || err != nil && !web.IsGone(err) {
			return res, err
		}
	}
	listed, err := r.redial.Events.ListEvents(ctx, &redialv1.ListEventsRequest{OrganizationId: organizationID, IdempotencyKey: name, PageSize: 1})
	if err != nil {
		return nil, err
	}
	if len(listed.GetEvents()) == 0 {
		return nil, notFound("message", name)
	}
	return r.redial.Events.GetEvent(ctx, &redialv1.GetEventRequest{EventId: listed.GetEvents()[0].GetId()})
}

func (r *request) getMessage(ctx context.Context) (answer, error) {
	res, err := r.message(ctx)
	return answer{http.StatusOK, r.packMessage(res.GetEvent())}, err
}

func (r *request) listMessages(ctx context.Context) (answer, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return answer{}, err
	}
	fetch := func(w window) ([]*redialv1.Event, string, error) {
		res, err := r.redial.Events.ListEvents(ctx, &redialv1.ListEventsRequest{
			OrganizationId: organizationID, Type: r.onlyType(), Channel: r.channel, Tag: r.tag,
			Since: w.since, Until: w.until, PageSize: w.pageSize, PageToken: w.pageToken,
		})
		return res.GetEvents(), res.GetNextPageToken(), err
	}
	return paginateLog(r, webhook.EventID, fetch, func(e *redialv1.Event) (any, error) {
		if !r.wantsEvent(e) {
			return nil, nil
		}
		return r.packMessage(e), nil
	})
}

// expunge erases a message or, if the path names one of its attempts, the answer to that.
func (r *request) expunge(ctx context.Context) (answer, error) {
	res, err := r.message(ctx)
	if err != nil {
		return answer{}, err
	}
	_, err = r.redial.Operations.EraseEvents(ctx, &redialv1.EraseEventsRequest{
		OrganizationId: res.GetEvent().GetOrganizationId(), EventIds: []string{res.GetEvent().GetId()}, AttemptId: r.http.PathValue("attempt"),
	})
	return noContent, err
}

func (r *request) resend(ctx context.Context) (answer, error) {
	res, err := r.message(ctx)
	if err != nil {
		return answer{}, err
	}
	hook, err := r.findEndpoint(ctx, res.GetEvent().GetOrganizationId(), r.http.PathValue("endpoint"))
	if err != nil {
		return answer{}, err
	}
	if _, err := r.read(nil); err != nil {
		return answer{}, err
	}
	_, err = r.redial.Webhooks.SendWebhookEvent(ctx, &redialv1.SendWebhookEventRequest{WebhookId: hook.GetId(), EventId: res.GetEvent().GetId()})
	return answer{http.StatusAccepted, struct{}{}}, err
}

func (r *request) sendExample(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	var name string
	if _, err := r.read(fields{"eventType": &name, "exampleIndex": unsupported{"a type has one example", "0"}}, "eventType"); err != nil {
		return answer{}, err
	}
	t, err := r.findEventType(ctx, name)
	if err != nil {
		return answer{}, err
	}
	res, err := r.redial.Webhooks.TestWebhook(ctx, &redialv1.TestWebhookRequest{WebhookId: hook.GetId(), EventType: name, Data: t.GetExample()})
	return answer{http.StatusOK, r.packMessage(&redialv1.Event{Id: res.GetAttempt().GetEventId(), Type: name, Data: t.GetExample()})}, err
}
