package mail_test

import (
	"cmp"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/mail/mailsink"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func pauseNotice() mail.Notice {
	since := time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)
	return mail.Notice{
		ID: "n1", To: []string{"ann@example.com"}, HasKey: true,
		Change: webhook.Notice{
			Kind: webhook.NoticePaused, At: since.Add(time.Hour), FailingSince: since,
			FailedDeliveries: 20, Failure: webhook.FailureHTTPStatus, StatusCode: 503,
		},
		Organization:  webhook.Organization{ID: "acme", Retention: 72 * time.Hour, OwedRetention: 720 * time.Hour},
		Webhook:       webhook.Webhook{ID: "whk_1", URL: "https://secret:********@shop.example/secret?secret"},
		OldestFailure: since,
		OldestOwed:    since.Add(-time.Minute),
	}
}

func send(t *testing.T, cfg mail.Config, n mail.Notice) error {
	t.Helper()
	cfg.From, cfg.PublicURL = "Redial <webhooks@example.com>", "https://hooks.example.com"
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	mailer, err := mail.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return mailer.Send(t.Context(), n)
}

// received returns a notice as it reaches a mailbox.
func received(t *testing.T, n mail.Notice) mailsink.Message {
	t.Helper()
	mailbox := make(chan mailsink.Message, 1)
	sink, err := mailsink.Start(func(m mailsink.Message) error { mailbox <- m; return nil }, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	if err := send(t, mail.Config{SMTPURL: sink.URL}, n); err != nil {
		t.Fatal(err)
	}
	return <-mailbox
}

func expectText(t *testing.T, text string, present bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != present {
			t.Errorf("want %q present: %t, in:\n%s", part, present, text)
		}
	}
}

func TestANoticeSaysHowLongARecoveryHas(t *testing.T) {
	n := pauseNotice()
	expectText(t, received(t, n).Text, true, "leaves retention on 2031-03-06 at 09:00 UTC", "recover before 2031-04-02 at 08:59 UTC")

	n.OldestFailure = time.Time{} // The failures have left retention, and their events are still owed.
	text := received(t, n).Text
	expectText(t, text, true, "recover before 2031-04-02 at 08:59 UTC")
	expectText(t, text, false, "No failed event")

	n.Organization.OwedRetention = time.Minute
	expectText(t, received(t, n).Text, true, "Recover now")
}

func TestAWarningOfExpirySaysWhenAndWhatToDo(t *testing.T) {
	n := pauseNotice()
	n.Change = webhook.Notice{Kind: webhook.NoticeExpiring, At: n.Change.At, ExpiresAt: n.Change.At.Add(72 * time.Hour)}
	for kind, remedy := range map[webhook.Kind]string{webhook.KindHTTP: "TestWebhook", webhook.KindPull: "Start your consumer"} {
		n.Webhook.Kind = kind
		m := received(t, n)

		expectText(t, m.Subject, true, "has events expiring")
		for _, body := range []string{m.Text, m.HTML} {
			expectText(t, body, true, "expires on 2031-03-06 at 10:00 UTC", "WebhookService/RecoverWebhook", remedy)
			expectText(t, body, false, "secret", "Cause", "0001", "degraded")
		}
	}
}

func TestAPauseNoticeSaysWhatHappenedAndWhatToDo(t *testing.T) {
	m := received(t, pauseNotice())

	expectText(t, m.Subject, true, "shop.example is paused")
	expectText(t, m.Raw, true, "Message-ID: <n1@example.com>", "Auto-Submitted: auto-generated")
	for _, body := range []string{m.Text, m.HTML} {
		expectText(t, body, true, "503 Service Unavailable", "20 in a row", "Resume", "WebhookService/RecoverWebhook",
			"leaves retention on 2031-03-06 at 09:00 UTC", "https://hooks.example.com/portal/webhooks/whk_1")
		expectText(t, body, false, "secret")
	}
}

func TestANoticeLeadsWithThePortalAndHasNoCommandForAReaderWithNoKey(t *testing.T) {
	n := pauseNotice()
	n.To, n.HasKey = []string{"ann@example.com", "bo@example.com"}, false

	m := received(t, n)

	for _, body := range []string{m.Text, m.HTML} {
		opening, _, _ := strings.Cut(body, "kept failing")
		expectText(t, opening, true, "https://hooks.example.com/portal/webhooks/whk_1")
		expectText(t, body, true, "Resume the webhook")
		expectText(t, body, false, "curl", "API")
	}
	expectText(t, m.Raw, true, "To: undisclosed-recipients:;")
	expectText(t, m.Raw, false, "ann@", "bo@")
}

func TestLinksNeedAMailServerAndAnAddressThatTheirReaderCanOpen(t *testing.T) {
	for _, tc := range []struct {
		smtpURL, base string
		isSet         bool
		missing       string
	}{
		{"", "https://hooks.example.com", true, "REDIAL_SMTP_URL"},
		{"smtp://mail.example", "https://hooks.example.com", true, ""},
		{"smtp://mail.example", "http://127.0.0.1:8080", false, "REDIAL_PUBLIC_URL"},
		{"smtp://localhost", "http://[::]:8080", false, "REDIAL_PUBLIC_URL"},
		{"smtp://localhost", "http://127.0.0.1:8080", false, ""},
	} {
		mailer, err := mail.New(mail.Config{SMTPURL: tc.smtpURL, From: "a@example.com", PublicURL: tc.base})
		must(t, err)
		if got := mailer.LinkProblem(tc.isSet); !strings.Contains(got, tc.missing) || (got == "") != (tc.missing == "") {
			t.Errorf("%+v: got the problem %q", tc, got)
		}
	}
}

func TestADegradationNoticePutsItsCauseIntoWords(t *testing.T) {
	for reason, words := range map[webhook.FailureReason]string{
		webhook.FailureConnectTimeout: "no connection", webhook.FailureResponseTimeout: "did not answer", webhook.FailureDNS: "looked up",
		webhook.FailureConnection: "refused", webhook.FailureTLS: "secure connection", webhook.FailureBlockedAddress: "not public",
		webhook.FailureAuthentication: "credentials", webhook.FailureTransform: "could not make a body", webhook.FailureDestination: "queue or topic",
		webhook.FailureConsumer: "reported a failure", webhook.FailureLeaseExpired: "did not settle",
	} {
		n := pauseNotice()
		n.Change.Kind, n.Change.Failure, n.OldestFailure, n.OldestOwed = webhook.NoticeDegraded, reason, time.Time{}, time.Time{}

		text := received(t, n).Text

		expectText(t, text, true, "is degraded", words, "WebhookService/RecoverWebhook", "No failed event is waiting", "2031-03-06 at 10:00 UTC")
		expectText(t, text, false, "Resume")
	}

	n := pauseNotice()
	n.Webhook.Kind, n.Change.Failure = webhook.KindHTTP, webhook.FailureAuthentication
	text := received(t, n).Text
	expectText(t, text, true, "no OAuth2 token")
	expectText(t, text, false, "credentials")
}

func TestUsersTextStaysText(t *testing.T) {
	n := pauseNotice()
	n.Organization.Name, n.Webhook.Description = "Bjørn & Co\r\n.\r\nBcc: eve@example.com", "<script>{{.Link}}\x1b[2J\u2028Cause: none"

	m := received(t, n)

	expectText(t, m.Text, true, "Organization: Bjørn & Co . Bcc: eve@example.com", "whk_1 <script>{{.Link}} [2J Cause: none")
	expectText(t, m.HTML, true, "Bjørn &amp; Co", "&lt;script&gt;")
	expectText(t, m.HTML, false, "<script>")
}
