package console

import (
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

// A period is a length of time that the chart can show.
type period struct {
	name, label string
	step        time.Duration
	stepName    string
	columns     int
}

var periods = []period{
	{"hour", "1 hour", time.Minute, "minute", 60},
	{"day", "24 hours", time.Hour, "hour", 24},
	{"week", "7 days", time.Hour, "hour", 168},
}

// mostCauses is how many causes of failure the overview lists.
const mostCauses = 10

type overview struct {
	period    period
	activity  web.Activity
	published int64
	causes    []cause
	troubles  map[string]*redialv1.ListBacklogsResponse // The first few of each state, by its name.
}

// A cause is a way in which attempts failed, with when they did.
type cause struct {
	*redialv1.FailureCause
	activity web.Activity
}

func (v *visit) showOverview(r *http.Request) (http.Handler, error) {
	if !v.can("GetTraffic") {
		return web.Redirect(v.link("organizations")), nil
	}
	o := overview{period: periods[1], troubles: make(map[string]*redialv1.ListBacklogsResponse)}
	if i := slices.IndexFunc(periods, func(p period) bool { return p.name == v.form.Text("period") }); i >= 0 {
		o.period = periods[i]
	}
	span := web.LastPeriods(v.Now(), o.period.columns, o.period.step)
	traffic, err := v.operations.GetTraffic(r.Context(), &redialv1.GetTrafficRequest{Since: timestamppb.New(span.First), Step: o.period.stepName})
	if err != nil {
		return nil, err
	}
	o.activity = web.NewActivity(traffic.GetPeriods(), span)
	for _, p := range traffic.GetPeriods() {
		o.published += int64(p.GetPublished())
	}
	for _, c := range traffic.GetCauses()[:min(len(traffic.GetCauses()), mostCauses)] {
		o.causes = append(o.causes, cause{c, web.NewActivity(failuresBy(c, traffic.GetPeriods()), span)})
	}
	for _, s := range states {
		if o.troubles[s.name], err = v.operations.ListBacklogs(r.Context(), &redialv1.ListBacklogsRequest{State: s.name, PageSize: 3}); err != nil {
			return nil, err
		}
	}
	return web.Page(http.StatusOK, overviewPage(v, o)), nil
}

// failuresBy returns the periods with only the failures of one cause counted.
func failuresBy(wanted *redialv1.FailureCause, periods []*redialv1.TrafficPeriod) (only []*redialv1.TrafficPeriod) {
	for _, p := range periods {
		for _, c := range p.GetCauses() {
			if c.GetFailureReason() == wanted.GetFailureReason() && c.GetResponseStatusCode() == wanted.GetResponseStatusCode() {
				only = append(only, &redialv1.TrafficPeriod{Start: p.GetStart(), Failed: c.GetCount()})
			}
		}
	}
	return only
}
