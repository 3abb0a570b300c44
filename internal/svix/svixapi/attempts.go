package svixapi

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type attempt struct {
	ID                 string    `json:"id"`
	MsgID              string    `json:"msgId"`
	EndpointID         string    `json:"endpointId"`
	URL                string    `json:"url"`
	Response           string    `json:"response"`
	ResponseStatusCode int32     `json:"responseStatusCode"`
	ResponseDurationMs int32     `json:"responseDurationMs"`
	TriggerType        int       `json:"triggerType"` // 0 for scheduled, and 1 for manual.
	Timestamp          time.Time `json:"timestamp"`
	Msg                *message  `json:"msg,omitempty"`
	outcome
}

func statusOfAttempt(a *redialv1.Attempt) status {
	if a.GetStatus() == deliveryDelivered {
		return success
	}
	return fail
}

// packAttempt needs the event only if the request asks for it.
func (r *request) packAttempt(a *redialv1.Attempt, endpointID string, event *redialv1.Event) attempt {
	out := attempt{
		ID: a.GetId(), MsgID: a.GetEventId(), EndpointID: endpointID, URL: a.GetUrl(), Response: a.GetResponseBody(), ResponseStatusCode: a.GetResponseStatusCode(),
		ResponseDurationMs: a.GetResponseDurationMs(), Timestamp: a.GetAttemptedAt().AsTime(), outcome: r.outcome(statusOfAttempt(a)),
	}
	if a.GetTrigger() != string(webhook.TriggerPublish) {
		out.TriggerType = 1
	}
	if r.hidesContent() {
		out.Response = "{}"
	} else if a.GetResponseStatusCode() == 0 {
		out.Response = a.GetError()
	}
	if r.withMsg {
		out.Msg = new(r.packMessage(event))
	}
	return out
}

func (p parameters) wantsAttempt(a *redialv1.Attempt) bool {
	at, class := a.GetAttemptedAt().AsTime(), strconv.Itoa(int(a.GetResponseStatusCode())/100*100)
	return p.wantsStatus(statusOfAttempt(a)) && p.wantsType(a.GetEventType()) && (p.statusCodeClass == "" || p.statusCodeClass == class) &&
		(p.since == nil || !at.Before(*p.since)) && (p.until == nil || !at.After(*p.until))
}

func (r *request) listEndpointAttempts(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	endpointID, _ := wire.EndpointNames(hook)
	var only string
	switch {
	case r.status == "" && r.statusCodeClass == "":
	case r.wantsStatus(success) && cmp.Or(r.statusCodeClass, "200") == "200":
		only = deliveryDelivered
	default:
		only = deliveryFailed
	}
	fetch := func(w window) ([]*redialv1.Attempt, string, error) {
		res, err := r.redial.Webhooks.ListWebhookAttempts(ctx, &redialv1.ListWebhookAttemptsRequest{
			WebhookId: hook.GetId(), Status: only, EventType: r.onlyType(), Since: w.since, Until: w.until, PageSize: w.pageSize, PageToken: w.pageToken,
		})
		return res.GetAttempts(), res.GetNextPageToken(), err
	}
	return paginateLog(r, webhook.AttemptID, fetch, func(a *redialv1.Attempt) (any, error) {
		if !r.wantsAttempt(a) {
			return nil, nil
		}
		if r.channel == "" && r.tag == "" && !r.withMsg {
			return r.packAttempt(a, endpointID, nil), nil
		}
		res, err := r.redial.Events.GetEvent(ctx, &redialv1.GetEventRequest{EventId: a.GetEventId()})
		if err != nil || !r.wantsEvent(res.GetEvent()) {
			return nil, err
		}
		return r.packAttempt(a, endpointID, res.GetEvent()), nil
	})
}

// A sentAttempt is an attempt with the endpoint that it went to.
type sentAttempt struct {
	*redialv1.Attempt
	endpointID string
}

// messageAttempts returns the event that the path names, and its attempts at all endpoints or at
// the one that the request names.
func (r *request) messageAttempts(ctx context.Context) (*redialv1.Event, iter.Seq2[sentAttempt, error], error) {
	res, err := r.message(ctx)
	if err != nil {
		return nil, nil, err
	}
	event, hooks := res.GetEvent(), r.destinations(ctx, res)
	name := cmp.Or(r.http.PathValue("endpoint"), r.endpointID)
	if name != "" {
		hooks = func(yield func(*redialv1.Webhook, error) bool) {
			yield(r.findEndpoint(ctx, event.GetOrganizationId(), name))
		}
	}
	attempts := func(yield func(sentAttempt, error) bool) {
		for hook, err := range hooks {
			if err != nil {
				yield(sentAttempt{}, err)
				return
			}
			endpointID, _ := wire.EndpointNames(hook)
			for a, err := range r.redial.AllAttempts(ctx, &redialv1.ListWebhookAttemptsRequest{WebhookId: hook.GetId(), EventId: event.GetId()}) {
				if err == nil {
					a.ResponseHeaders = nil // Svix shows none, and they would take room in each batch.
				}
				if !web.IsGone(err) && !yield(sentAttempt{a, endpointID}, err) {
					return
				}
			}
		}
	}
	return event, attempts, nil
}

func (r *request) listMessageAttempts(ctx context.Context) (answer, error) {
	event, all, err := r.messageAttempts(ctx)
	if err != nil {
		return answer{}, err
	}
	c := r.cursor(false)
	if err := c.check(webhook.AttemptID); err != nil {
		return answer{}, err
	}
	wanted := where(all, func(a sentAttempt) bool { return r.wantsAttempt(a.Attempt) && r.wantsEvent(event) })
	return paginate(r, c, inOrder(r, c, wanted, sentAttempt.GetId), sentAttempt.GetId, func(a sentAttempt) (any, error) {
		return r.packAttempt(a.Attempt, a.endpointID, event), nil
	})
}

func (r *request) getAttempt(ctx context.Context) (answer, error) {
	event, all, err := r.messageAttempts(ctx)
	if err != nil {
		return answer{}, err
	}
	id := r.http.PathValue("attempt")
	for a, err := range all {
		if err != nil || a.GetId() == id {
			return answer{http.StatusOK, r.packAttempt(a.Attempt, a.endpointID, event)}, err
		}
	}
	return answer{}, notFound("attempt", id)
}
