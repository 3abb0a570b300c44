package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

var touchyPolicy = &redialv1.Policy{Name: "touchy", NoRetries: true, PauseRules: []*redialv1.PauseRule{{FailedDeliveries: 1}}}

// pausedByRule adds an organization whose webhook fails one event, is paused by a rule,
// misses a second event, and is then mended. It returns both events.
func (s *scene) pausedByRule(organizationID string) (hook *scene, owed []string) {
	s.t.Helper()
	s.CreateOrganization(organizationID, func(req *redialv1.CreateOrganizationRequest) { req.DailyReplayQuota = new(int32(0)) })
	hook = s.another(organizationID, s.putPolicy(touchyPolicy).GetName(), http.StatusBadGateway, http.StatusOK)
	for range 2 {
		owed = append(owed, s.Publish(organizationID, "a.b", "{}"))
		s.Settle()
	}
	hook.arrivals()
	return hook, owed
}

func (s *scene) recoverAll(req *redialv1.RecoverWebhooksRequest) *redialv1.RecoverWebhooksResponse {
	s.t.Helper()
	if req.GetSince() == nil {
		req.Since = timestamppb.New(opening)
	}
	return testenv.Call(s.t, s.Operations.RecoverWebhooks, req)
}

func recovered(res *redialv1.RecoverWebhooksResponse) string {
	return fmt.Sprint(res.GetWebhookCount(), " with ", res.GetCount())
}

func TestAMassRecoveryTakesWhatARulePausedInItsWindowAndNeedsNoQuota(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	earlier, _ := s.pausedByRule("earlier")
	s.advance(time.Minute)
	since := timestamppb.New(s.Clock.Now())
	s.pause()
	first, firstOwed := s.pausedByRule("first")
	s.advance(time.Minute)
	until := timestamppb.New(s.Clock.Now())
	second, secondOwed := s.pausedByRule("second")
	s.advance(instant)
	later, _ := s.pausedByRule("later")

	preview := s.recoverAll(&redialv1.RecoverWebhooksRequest{Since: since, Until: until, DryRun: true})
	expect(t, "a dry run", recovered(preview), "2 with 4")
	expectSequence(t, "its webhooks", column(preview.GetWebhooks(), (*redialv1.WebhookCount).GetWebhookId), first.hook, second.hook)
	expect(t, "in one organization", recovered(s.recoverAll(&redialv1.RecoverWebhooksRequest{OrganizationId: "later", DryRun: true})), "1 with 2")
	first.expectStatus("paused")

	req := &redialv1.RecoverWebhooksRequest{Since: since, Until: until, PageSize: 1}
	page := s.recoverAll(req)
	second.expectStatus("paused")
	req.PageToken = page.GetNextPageToken()
	last := s.recoverAll(req)
	s.Settle()

	expect(t, "the pages", recovered(page)+", "+recovered(last)+last.GetNextPageToken(), "1 with 2, 1 with 2")
	expectSet(t, "the first's requests", first.arrivals(), firstOwed...)
	expectSet(t, "the second's requests", second.arrivals(), secondOwed...)
	for _, untouched := range []*scene{s, earlier, later} {
		untouched.expectStatus("paused")
	}
	p := testenv.Call(t, s.Operations.GetRecoveryProgress, &redialv1.GetRecoveryProgressRequest{RecoveryId: page.GetRecoveryId()})
	expect(t, "the progress", fmt.Sprint(p.GetWebhookCount(), p.GetSelected(), p.GetDelivered(), p.GetDone()), "2 4 4 true")
	expect(t, "a repeat", recovered(s.recoverAll(&redialv1.RecoverWebhooksRequest{Since: since, Until: until})), "0 with 0")

	req.PageToken = "AA"
	testenv.Refused(t, connect.CodeInvalidArgument, s.Operations.RecoverWebhooks, req)
	testenv.Refused(t, connect.CodeInvalidArgument, s.Operations.RecoverWebhooks, &redialv1.RecoverWebhooksRequest{Since: until, Until: since})
	testenv.Refused(t, connect.CodeNotFound, s.Operations.GetRecoveryProgress, &redialv1.GetRecoveryProgressRequest{RecoveryId: "rcv_unknown"})
}

func TestAMassRecoveryGoesPast10000AndARepeatFinishesOneThatWasCutOff(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newScene(t, "once", http.StatusBadGateway)
	// One event was missed and has also failed, since an earlier recovery. It counts once.
	s.miss(1)
	s.startRecovery()
	s.advance(time.Second)
	s.usePolicy(touchyPolicy)
	s.publish()
	s.enqueue(10_001)
	s.holdSending("") // Sending them all would only take time.
	expect(t, "a dry run", recovered(s.recoverAll(&redialv1.RecoverWebhooksRequest{DryRun: true})), "1 with 10003")

	db := openSQLSession(t, s.Config.DatabaseURL)
	db.run(`ALTER TABLE redial.replays ADD CONSTRAINT cut_off CHECK (selected <> 3)`)
	testenv.Refused(t, connect.CodeInternal, s.Operations.RecoverWebhooks, &redialv1.RecoverWebhooksRequest{Since: timestamppb.New(opening)})
	db.run(`ALTER TABLE redial.replays DROP CONSTRAINT cut_off`)
	s.expectStatus("active")

	expect(t, "a repeat", recovered(s.recoverAll(&redialv1.RecoverWebhooksRequest{})), "1 with 3")
	expect(t, "another repeat", recovered(s.recoverAll(&redialv1.RecoverWebhooksRequest{})), "0 with 0")
	expect(t, "events that wait", s.Count(`SELECT count(DISTINCT event_id) FROM redial.deliveries WHERE status = 'pending'`), 10_003)
	expect(t, "a replay asks for another", slices.ContainsFunc(s.replays(), (*redialv1.Replay).GetTruncated), false)
}
