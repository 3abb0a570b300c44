package svixapi

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// requestPrefix marks an idempotency key that stands for an Idempotency-Key. No eventId has a colon.
const requestPrefix = "svix-request:"

// createMessage is the hot path. It makes one call, PublishEvent, unless that fails.
func (r *request) createMessage(ctx context.Context) (answer, error) {
	req, application, err := r.readMessage()
	if err != nil {
		return answer{}, err
	}
	eventID, key := req.GetIdempotencyKey(), r.keyDigest()
	if eventID != "" {
		req.RequestId = key
	} else if key != "" {
		req.IdempotencyKey = requestPrefix + key
	}

	res, err := r.publish(ctx, req)
	if web.IsGone(err) && application != "" {
		if err := r.ensureNamedApplication(ctx, application); err != nil {
			return answer{}, err
		}
		res, err = r.publish(ctx, req)
	}
	if err != nil {
		return answer{}, err
	}
	if res.GetDuplicate() && key == "" && !r.isRetry() {
		return answer{}, conflict("eventId: message %s already has %q", res.GetEventId(), eventID)
	}
	return answer{http.StatusAccepted, r.packMessage(&redialv1.Event{
		Id: res.GetEventId(), Type: req.GetType(), Data: req.GetData(), Tags: req.GetTags(), Channels: req.GetChannels(), IdempotencyKey: eventID,
	})}, nil
}

func (r *request) readMessage() (req *redialv1.PublishEventRequest, application rawJSON, err error) {
	req = &redialv1.PublishEventRequest{OrganizationId: r.http.PathValue("app")}
	var payload, transformation rawJSON
	const keptFor = "a message is kept for its organization's retention"
	_, err = r.decode(fields{
		"eventType": &req.Type, "payload": &payload, "eventId": &req.IdempotencyKey, "channels": &req.Channels, "tags": &req.Tags,
		"application": &application, "transformationsParams": &transformation,
		"payloadRetentionPeriod": unsupported{keptFor, "90"},
		"payloadRetentionHours":  unsupported{why: keptFor},
		"deliverAt":              unsupported{why: "a message is sent at once; publish it when it is due"},
	}, "eventType", "payload")
	if err != nil {
		return nil, "", err
	}
	req.Data = string(payload)
	if transformation != "" {
		raw, err := readRawPayload(transformation)
		if err != nil {
			return nil, "", err
		}
		req.Data = cmp.Or(raw, req.GetData())
	}
	if req.GetOrganizationId() == webhook.Operator {
		return nil, "", notFound("application", webhook.Operator)
	}
	return req, application, checkUID("eventId", req.GetIdempotencyKey())
}

// readRawPayload returns the text that Svix's clients pass beside an empty payload, to have it sent as it is.
func readRawPayload(parameters rawJSON) (string, error) {
	var (
		raw     longString
		headers map[string]string
	)
	place := []string{"body", "transformationsParams"}
	if _, err := readObject(parameters, fields{"rawPayload": &raw, "headers": &headers}, nil, place...); err != nil {
		return "", err
	}
	for name, value := range headers {
		media, _, _ := mime.ParseMediaType(value) // A malformed one is refused too.
		if !strings.EqualFold(name, "Content-Type") || media != "application/json" {
			return "", invalid("is not supported by Redial: every message is sent as application/json", append(place, "headers")...)
		}
	}
	return string(raw), nil
}

// publish looks the application up only if its name may be an external id: that of an import, or
// a uid that is not the organization's id.
func (r *request) publish(ctx context.Context, req *redialv1.PublishEventRequest) (*redialv1.PublishEventResponse, error) {
	name, own := req.GetOrganizationId(), r.caller.OrganizationID
	_, remembered := r.externalIDs.Get(name)
	req.OrExternalId = remembered || strings.HasPrefix(name, wire.ApplicationPrefix) || own != "" && name != own
	res, err := r.redial.Events.PublishEvent(ctx, req)
	if web.IsGone(err) && !req.GetOrExternalId() {
		req.OrExternalId = true
		if res, err = r.redial.Events.PublishEvent(ctx, req); err == nil {
			r.externalIDs.Add(name, struct{}{})
		}
	}
	return res, err
}
