package svixapi

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A status is how a message stands at an endpoint, or how an attempt ended.
type status int

const (
	success status = iota
	pending
	fail
	sending
	canceled
)

var statusTexts = [...]string{"success", "pending", "fail", "sending", "canceled"}

// Redial's statuses of deliveries and attempts.
const (
	deliveryPending   = string(webhook.Pending)
	deliveryDelivered = string(webhook.Delivered)
	deliveryFailed    = string(webhook.Failed)
	deliveryCancelled = string(webhook.Cancelled)
)

// statsPeriod is how far back an endpoint's totals go unless the request says.
const statsPeriod = 28 * 24 * time.Hour

type outcome struct {
	Status      status     `json:"status"`
	StatusText  string     `json:"statusText,omitempty"`
	NextAttempt *time.Time `json:"nextAttempt,omitempty"`
}

func (r *request) outcome(s status) outcome {
	if s == canceled && !r.expandedStatuses {
		s = fail
	}
	if !r.takesNewerFields() {
		return outcome{Status: s}
	}
	return outcome{Status: s, StatusText: statusTexts[s]}
}

func (p parameters) wantsStatus(s status) bool {
	return p.status == "" || p.status == strconv.Itoa(int(s))
}

// onlyStatus returns the status that a row of Redial's must have to pass the filter, or "" if several could.
func (p parameters) onlyStatus() string {
	switch {
	case p.status == "":
		return ""
	case p.wantsStatus(success):
		return deliveryDelivered
	case p.wantsStatus(pending), p.wantsStatus(sending):
		return deliveryPending
	case p.wantsStatus(canceled):
		return deliveryCancelled
	case p.expandedStatuses:
		return deliveryFailed
	}
	return ""
}

// outcomeOf sums up the deliveries of one event to one webhook, of which there is at least one.
// Redial makes a delivery for each resend and replay, where Svix has one status.
func (r *request) outcomeOf(deliveries []*redialv1.Delivery) outcome {
	find := func(status string) int {
		return slices.IndexFunc(deliveries, func(d *redialv1.Delivery) bool { return d.GetStatus() == status })
	}
	waiting := find(deliveryPending)
	switch {
	case find(deliveryDelivered) >= 0:
		return r.outcome(success)
	case waiting >= 0:
		o := r.outcome(pending)
		if deliveries[waiting].GetAttemptCount() > 0 {
			o = r.outcome(sending)
		}
		o.NextAttempt = new(deliveries[waiting].GetNextAttemptAt().AsTime())
		return o
	case find(deliveryFailed) >= 0:
		return r.outcome(fail)
	}
	return r.outcome(canceled)
}

func deliveriesTo(hook *redialv1.Webhook, event *redialv1.GetEventResponse) []*redialv1.Delivery {
	return list.Filter(event.GetDeliveries(), func(d *redialv1.Delivery) bool { return d.GetWebhookId() == hook.GetId() })
}

// destinations returns the endpoints that have a delivery of an event.
func (r *request) destinations(ctx context.Context, event *redialv1.GetEventResponse) iter.Seq2[*redialv1.Webhook, error] {
	reached := list.Set(list.Map(event.GetDeliveries(), (*redialv1.Delivery).GetWebhookId))
	return where(r.endpoints(ctx, event.GetEvent().GetOrganizationId(), ""), func(hook *redialv1.Webhook) bool { return reached[hook.GetId()] })
}

func (r *request) listMessageEndpoints(ctx context.Context) (answer, error) {
	event, err := r.message(ctx)
	if err != nil {
		return answer{}, err
	}
	return r.paginateEndpoints(r.destinations(ctx, event), func(hook *redialv1.Webhook) (any, error) {
		endpoint := r.packEndpoint(hook)
		endpoint.Metadata = nil // This list's items have no such field.
		return struct {
			wire.Endpoint
			outcome
		}{endpoint, r.outcomeOf(deliveriesTo(hook, event))}, nil
	})
}

func (r *request) listEndpointMessages(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	only := r.onlyStatus()
	fetch := func(w window) ([]*redialv1.Delivery, string, error) {
		res, err := r.redial.Webhooks.ListWebhookDeliveries(ctx, &redialv1.ListWebhookDeliveriesRequest{
			WebhookId: hook.GetId(), Status: only, EventType: r.onlyType(), Since: w.since, Until: w.until, PageSize: w.pageSize, PageToken: w.pageToken,
		})
		return res.GetDeliveries(), res.GetNextPageToken(), err
	}
	return paginateLog(r, webhook.DeliveryID, fetch, func(d *redialv1.Delivery) (any, error) {
		// A success settles its message, so those rows need no further look.
		if !r.wantsType(d.GetEventType()) || d.GetStatus() == deliveryDelivered && !r.wantsStatus(success) {
			return nil, nil
		}
		event, err := r.redial.Events.GetEvent(ctx, &redialv1.GetEventRequest{EventId: d.GetEventId()})
		if err != nil {
			return nil, err
		}
		// A message is listed once, in the place of its first delivery.
		siblings := append(deliveriesTo(hook, event), d)
		comesEarlier := func(other *redialv1.Delivery) bool {
			return other.GetId() < d.GetId() && (only == "" || other.GetStatus() == only)
		}
		o := r.outcomeOf(siblings)
		if slices.ContainsFunc(siblings, comesEarlier) || !r.wantsStatus(o.Status) || !r.wantsEvent(event.GetEvent()) {
			return nil, nil
		}
		return struct {
			message
			outcome
		}{r.packMessage(event.GetEvent()), o}, nil
	})
}

func (r *request) getStats(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	since, until := r.since, r.until
	if until == nil {
		until = new(r.Now())
	}
	if since == nil {
		since = new(until.Add(-statsPeriod))
	}
	res, err := r.redial.Webhooks.GetWebhookStats(ctx, &redialv1.GetWebhookStatsRequest{WebhookId: hook.GetId(), Since: timestamp(since), Until: timestamp(until)})
	totals := map[string]int64{"success": 0, "fail": 0, "pending": int64(res.GetPending()), "sending": 0}
	if r.takesNewerFields() {
		totals["canceled"] = 0
	}
	for _, hour := range res.GetHours() {
		totals["success"] += int64(hour.GetDelivered())
		totals["fail"] += int64(hour.GetFailed())
	}
	return answer{http.StatusOK, totals}, err
}
