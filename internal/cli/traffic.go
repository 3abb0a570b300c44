package cli

import (
	"context"
	"fmt"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

var trafficColumns = []column[*redialv1.TrafficPeriod]{
	{"FROM", func(p *redialv1.TrafficPeriod) string { return timeText(p.GetStart()) }},
	{"PUBLISHED", func(p *redialv1.TrafficPeriod) string { return fmt.Sprint(p.GetPublished()) }},
	{"DELIVERED", func(p *redialv1.TrafficPeriod) string { return fmt.Sprint(p.GetDelivered()) }},
	{"FAILED", func(p *redialv1.TrafficPeriod) string { return fmt.Sprint(p.GetFailed()) }},
	{"MEAN MS", func(p *redialv1.TrafficPeriod) string { return fmt.Sprint(p.GetMeanDurationMs()) }},
	{"CAUSES", func(p *redialv1.TrafficPeriod) string { return causesText(p.GetCauses()) }},
}

// causesText names as many causes as fit on a line.
func causesText(causes []*redialv1.FailureCause) string {
	const most = 3
	var parts []string
	for _, cause := range causes[:min(len(causes), most)] {
		name := cause.GetFailureReason()
		if code := cause.GetResponseStatusCode(); code != 0 {
			name = fmt.Sprint(name, " ", code)
		}
		parts = append(parts, fmt.Sprintf("%s (%d)", name, cause.GetCount()))
	}
	if len(causes) > most {
		parts = append(parts, fmt.Sprint(len(causes)-most, " more"))
	}
	return strings.Join(parts, ", ")
}

type showTraffic struct {
	window
	Step string `enum:"hour,minute" default:"hour" placeholder:"STEP" help:"The length of each row's period: hour, which is the default, or minute."`
	remote
}

func (showTraffic) Help() string {
	return `It shows the last 24 hours, or with --step minute the last hour. Hours are kept for 30 days, and minutes for 24 hours.

Examples:

	redial traffic --since 7d
	redial traffic --step minute --since 14:00`
}

func (c *showTraffic) Run(ctx context.Context, s *session) error {
	res, err := s.Operations.GetTraffic(ctx, &redialv1.GetTrafficRequest{Since: c.Since.start(), Until: c.Until.end(), Step: c.Step})
	if err != nil {
		return err
	}
	if len(res.GetPeriods()) == 0 && !s.json {
		note("Nothing was published or attempted.")
	}
	return newTable(s.output, trafficColumns).print(res.GetPeriods())
}
