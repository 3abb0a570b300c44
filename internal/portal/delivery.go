package portal

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A parcel is a delivery, with where it goes and what it carries.
type parcel struct {
	*redialv1.Delivery
	hook   *redialv1.Webhook
	event  *redialv1.Event
	others []*redialv1.Delivery // Of the same event to the same webhook.
}

func (v *visit) parcelOf(ctx context.Context, deliveryID string) (parcel, error) {
	found, err := v.webhooks.GetWebhookDelivery(ctx, &redialv1.GetWebhookDeliveryRequest{DeliveryId: deliveryID})
	if err != nil {
		return parcel{}, err
	}
	p := parcel{Delivery: found.GetDelivery()}
	if p.hook, err = v.getWebhook(ctx, p.GetWebhookId()); err != nil {
		return parcel{}, err
	}
	carried, err := v.events.GetEvent(ctx, &redialv1.GetEventRequest{EventId: p.GetEventId()})
	p.event = carried.GetEvent()
	p.others = slices.DeleteFunc(carried.GetDeliveries(), func(d *redialv1.Delivery) bool {
		return d.GetId() == deliveryID || d.GetWebhookId() != p.GetWebhookId()
	})
	return p, err
}

func anyPending(deliveries []*redialv1.Delivery) bool {
	return slices.ContainsFunc(deliveries, func(d *redialv1.Delivery) bool { return d.GetStatus() == pending })
}

// held reports whether a pause keeps anything from being sent.
func (p parcel) held() bool { return p.hook.GetStatus() == paused }

// body returns the bytes that are signed and sent.
func (p parcel) body() []byte {
	event := webhook.Event{Type: p.event.GetType(), OccurredAt: p.event.GetTimestamp().AsTime(), Data: []byte(p.event.GetData())}
	return event.Body(webhook.BodyFormat(p.hook.GetBodyFormat()))
}

func (v *visit) showDelivery(r *http.Request) (http.Handler, error) {
	p, err := v.parcelOf(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	attempts, err := v.webhooks.ListWebhookAttempts(r.Context(), &redialv1.ListWebhookAttemptsRequest{
		WebhookId:  p.GetWebhookId(),
		DeliveryId: p.GetId(),
		PageSize:   web.LargestPage,
	})
	return web.Page(http.StatusOK, deliveryPage(v, p, attempts.GetAttempts())), err
}

// downloadPayload gives the body untouched. A clipboard may not, for some change line ends.
func (v *visit) downloadPayload(r *http.Request) (http.Handler, error) {
	p, err := v.parcelOf(r.Context(), r.PathValue("id"))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.json"`, p.GetEventId()))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(p.body()))
	}), err
}

func (v *visit) resend(r *http.Request) (http.Handler, error) {
	res, err := v.webhooks.ResendWebhookDelivery(r.Context(), &redialv1.ResendWebhookDeliveryRequest{DeliveryId: r.PathValue("id")})
	return v.done(noticeResent, "deliveries", res.GetDelivery().GetId()), err
}
