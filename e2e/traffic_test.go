package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// traffic writes each period as its start, its events, successes and failures, and its causes.
func (s *scene) traffic(req *redialv1.GetTrafficRequest) string {
	s.t.Helper()
	var periods []string
	for _, p := range testenv.Call(s.t, s.Operations.GetTraffic, req).GetPeriods() {
		periods = append(periods, fmt.Sprint(p.GetStart().AsTime().Format("15:04 "), p.GetPublished(), p.GetDelivered(), p.GetFailed(), causesOf(p.GetCauses())))
	}
	return strings.Join(periods, "; ")
}

func causesOf(causes []*redialv1.FailureCause) (text []string) {
	for _, c := range causes {
		text = append(text, fmt.Sprintf("%d×%s/%d", c.GetCount(), c.GetFailureReason(), c.GetResponseStatusCode()))
	}
	return text
}

func (s *scene) awaitTraffic(want string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the traffic "+want, func() bool { return s.traffic(&redialv1.GetTrafficRequest{}) == want })
}

func TestTrafficAddsUpAllOrganizationsAndNodesWithCauses(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusOK)
	s.CreateOrganization("globex")
	other, second := s.another("globex", "once", http.StatusServiceUnavailable), s.AddNode()

	s.publishMany(3)
	second.API.Publish("globex", "a.b", "{}")
	s.Settle()
	s.advance(2 * time.Minute)
	other.receiver.Answer(http.StatusNotFound)
	second.API.Publish("globex", "a.b", "{}")
	s.Publish("globex", "a.b", "{}")
	s.Settle()
	s.advance(time.Hour)
	s.Publish("globex", "a.b", "{}")
	s.Settle()

	// A node that stops saves what it has counted, so nothing is left to wait for.
	second.Stop()
	s.restart()
	expect(t, "hours", s.traffic(&redialv1.GetTrafficRequest{}), "09:00 6 3 3 [2×http_status/404 1×http_status/503]; 10:00 1 0 1 [1×http_status/404]")
	expect(t, "the last hour's minutes", s.traffic(&redialv1.GetTrafficRequest{Step: "minute"}), "09:02 2 0 2 [2×http_status/404]; 10:02 1 0 1 [1×http_status/404]")
	within := timestamppb.New(opening.Add(30 * time.Second))
	expect(t, "one minute", s.traffic(&redialv1.GetTrafficRequest{Step: "minute", Since: within, Until: within}), "09:00 4 3 1 [1×http_status/503]")
	all := testenv.Call(t, s.Operations.GetTraffic, &redialv1.GetTrafficRequest{}).GetCauses()
	expect(t, "all causes", fmt.Sprint(causesOf(all)), "[3×http_status/404 1×http_status/503]")

	testenv.Refused(t, connect.CodeInvalidArgument, s.Operations.GetTraffic, &redialv1.GetTrafficRequest{Step: "day"})
	testenv.Refused(t, connect.CodeInvalidArgument, s.Operations.GetTraffic, &redialv1.GetTrafficRequest{Since: within, Until: timestamppb.New(opening)})
}

func TestSendingNeverWaitsForTheTotalsOfTraffic(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	rename := func(from, to string) {
		_, err := s.Node.DB.General.Exec(t.Context(), `ALTER TABLE redial.`+from+` RENAME TO `+to)
		expect(t, "renaming", err, nil)
	}
	rename("traffic", "away")
	s.publishMany(2)
	expect(t, "requests", len(s.receiver.Requests()), 2)
	testenv.Eventually(t, "a save to fail", func() bool { return strings.Contains(s.Log.String(), "saving the totals of traffic failed") })
	rename("away", "traffic")
	s.awaitTraffic("09:00 2 2 0 []")
}

func TestMinutesOfTrafficAreKeptForADayAndHoursForThirty(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publish()
	s.awaitTraffic("09:00 1 1 0 []")
	for _, c := range []struct {
		age            time.Duration
		minutes, hours bool
		rows           int
	}{{oneDay, true, true, 2}, {oneDay + time.Minute, false, true, 1}, {30*oneDay + time.Hour, false, false, 0}} {
		s.advanceTo(opening.Add(c.age))
		for step, kept := range map[string]bool{"minute": c.minutes, "hour": c.hours} {
			expect(t, fmt.Sprint(step, " after ", c.age), s.traffic(&redialv1.GetTrafficRequest{Step: step, Since: timestamppb.New(opening)}) != "", kept)
		}
		s.Sweep()
		expect(t, "rows after the sweep", s.Count(`SELECT count(*) FROM redial.traffic`), c.rows)
	}
}
