package portal

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A period is a length of time that the chart can show.
type period struct {
	hours int
	label string
}

var periods = []period{{24, "24 hours"}, {72, "3 days"}, {168, "7 days"}}

// periodsKept returns the first period, and the others for which there is history.
func (v *visit) periodsKept() []period {
	return slices.DeleteFunc(slices.Clone(periods), func(p period) bool {
		return p != periods[0] && time.Duration(p.hours)*time.Hour > v.caller.Retention
	})
}

var deliveryFilters = []string{"status", "event_type", "since", "until"}

type overview struct {
	health     health
	period     period
	activity   activity
	filter     *form
	catalog    catalog
	deliveries *redialv1.ListWebhookDeliveriesResponse
}

func (o overview) listsFailures() bool {
	return slices.ContainsFunc(o.deliveries.GetDeliveries(), func(d *redialv1.Delivery) bool { return d.GetStatus() == failed })
}

func (v *visit) showOverview(r *http.Request) (http.Handler, error) {
	ctx, id, f := r.Context(), r.PathValue("id"), newForm(v.query)
	o := overview{filter: f}
	o.period = periods[max(0, slices.IndexFunc(periods, func(p period) bool { return strconv.Itoa(p.hours) == f.text("hours") }))]
	hook, err := v.getWebhook(ctx, id)
	if err != nil {
		return nil, err
	}
	if o.health, err = v.healthOf(ctx, hook); err != nil {
		return nil, err
	}
	if o.activity, err = v.activityOf(ctx, id, o.period.hours); err != nil {
		return nil, err
	}
	if o.catalog, err = v.catalog(ctx); err != nil {
		return nil, err
	}
	req := &redialv1.ListWebhookDeliveriesRequest{
		WebhookId: id,
		Status:    f.text("status"),
		EventType: f.text("event_type"),
		PageSize:  rowsPerPage,
		PageToken: f.text("page"),
	}
	if req.Since, req.Until = f.window(); f.valid() {
		if o.deliveries, err = v.webhooks.ListWebhookDeliveries(ctx, req); err != nil {
			v.refuse(r, f, err, deliveryFilters...)
		}
	}
	return page(f.status, overviewPage(v, o)), nil
}
