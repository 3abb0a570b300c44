package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const valueMask = "********"

func withUser(url, userinfo string) string { return strings.Replace(url, "://", "://"+userinfo+"@", 1) }

func basicAuthorization(userinfo string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userinfo))
}

// refusedUpdate returns the message with which an update is refused as invalid.
func (s *scene) refusedUpdate(req *redialv1.UpdateWebhookRequest) string {
	s.t.Helper()
	req.WebhookId = s.hook
	return testenv.Refused(s.t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, req).Error()
}

func TestAURLHasAtMost2048Characters(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	path := "/" + strings.Repeat("a", 2047-len(s.receiver.URL))

	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + path + "a")}), "url", "2,048")
	s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + path)})
	s.publish()

	expect(t, "path", s.lastRequest().URI, path)
}

func TestAnAddressThatIsNotPublicIsRefusedOnSaveAndOnEveryConnection(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	secure := testenv.NewTLSReceiver(t)
	s.update(&redialv1.UpdateWebhookRequest{Url: &secure.URL})

	s.Config.AllowNetworks = nil
	s.restart()
	s.publish()

	for _, attempt := range []*redialv1.Attempt{s.Attempts(s.hook)[0], s.sendTest()} {
		expect(t, "failure reason", attempt.GetFailureReason(), "blocked_address")
		expectMention(t, attempt.GetError(), "REDIAL_ALLOW_NETWORKS")
	}
	expect(t, "requests", len(secure.Requests()), 0)
	for _, url := range []string{s.receiver.URL, secure.URL + "/new", strings.Replace(secure.URL, "127.0.0.1", "localhost", 1)} {
		err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, &redialv1.CreateWebhookRequest{OrganizationId: "acme", Url: url, Events: []string{"*"}})
		expectMention(t, err.Error(), "url", "REDIAL_ALLOW_NETWORKS")
		expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Url: &url}), "url", "REDIAL_ALLOW_NETWORKS")
	}
}

func TestAURLWorksAsItWasPasted(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	pasted := " " + strings.ToUpper(withUser(s.receiver.URL, "ANN:P%40SS")) + "/a|b/%2F/../é x?q=a b&r=%zz+%41#fragment\r\n"
	const target = "/a%7Cb/%2F/../%C3%A9%20x?q=a%20b&r=%25zz+%41"

	hook := s.update(&redialv1.UpdateWebhookRequest{Url: &pasted})
	s.publish()

	expect(t, "stored URL", hook.GetUrl(), withUser(s.receiver.URL, "ANN:"+valueMask)+target)
	expect(t, "logged URL", s.Attempts(s.hook)[0].GetUrl(), hook.GetUrl())
	expect(t, "path and query", s.lastRequest().URI, target)
	expect(t, "authorization", s.lastRequest().Header.Get("Authorization"), basicAuthorization("ANN:P@SS"))
}

func TestWritingTheMaskBackKeepsTheStoredValue(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Url: new(withUser(s.receiver.URL, "ann:hunter2")), Headers: map[string]string{"X-Kept": "hunter3", "X-Dropped": "hunter4"}})

	read := s.Webhook(s.hook)
	expect(t, "headers", fmt.Sprint(read.GetHeaders()), "map[X-Dropped:******** X-Kept:********]")
	listed := testenv.Call(t, s.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{})
	expect(t, "a value shows", strings.Contains(fmt.Sprint(read, listed, s.sendTest()), "hunter"), false)

	s.update(&redialv1.UpdateWebhookRequest{Url: new(read.GetUrl() + "/v2"), Headers: map[string]string{"x-kept": valueMask, "X-New": "new"}})
	s.publish()

	header := s.lastRequest().Header
	expect(t, "headers", [3]string{header.Get("X-Kept"), header.Get("X-Dropped"), header.Get("X-New")}, [3]string{"hunter3", "", "new"})
	expect(t, "authorization", header.Get("Authorization"), basicAuthorization("ann:hunter2"))
	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Headers: map[string]string{"X-Unknown": valueMask}}), "headers", "X-Unknown")
}

func TestChangingTheHostDropsCredentialsUnlessTheyAreGivenAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")

	for name, tc := range map[string]struct {
		userinfo                string
		headers                 map[string]string
		wantUserinfo, wantToken string
	}{
		"left out":    {"ann:", nil, "ann:", ""},
		"masked":      {"ann:" + valueMask, map[string]string{"X-Token": valueMask}, "ann:", ""},
		"given again": {"ann:again", map[string]string{"X-Token": "again"}, "ann:again", "again"},
	} {
		s.update(&redialv1.UpdateWebhookRequest{Url: new(withUser(s.receiver.URL, "ann:hunter2")), Headers: map[string]string{"X-Token": "hunter3"}})
		elsewhere := testenv.NewReceiver(t)

		s.update(&redialv1.UpdateWebhookRequest{Url: new(withUser(elsewhere.URL, tc.userinfo)), Headers: tc.headers})
		s.publish()

		header := elsewhere.WaitFor(1)[0].Header
		expect(t, name+": authorization", header.Get("Authorization"), basicAuthorization(tc.wantUserinfo))
		expect(t, name+": header", header.Get("X-Token"), tc.wantToken)
	}
}

func TestARefusedHeaderLeavesTheWebhookAsItWas(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Headers: map[string]string{"Authorization": "Bearer token"}})

	for name, value := range map[string]string{"Webhook-Id": "x", "Host": "x", "X-Split": "a\r\nX-More: b", "X-Nul": "\x00", "Not A Token": "x"} {
		expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Description: new("changed"), Headers: map[string]string{name: value}}), "headers", name)
	}
	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Url: new(withUser(s.receiver.URL, "ann:pw"))}), "Authorization")
	s.publish()

	expect(t, "description", s.Webhook(s.hook).GetDescription(), "")
	expect(t, "authorization", s.lastRequest().Header.Get("Authorization"), "Bearer token")
}
