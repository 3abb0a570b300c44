package mail

import (
	"cmp"
	_ "embed"
	"fmt"
	htmltemplate "html/template"
	"net/http"
	"net/url"
	"path"
	"strings"
	texttemplate "text/template"
	"time"
	"unicode"

	gomail "github.com/wneessen/go-mail"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var (
	//go:embed notice.txt
	textSource string
	//go:embed notice.html
	htmlSource string

	textTemplate = texttemplate.Must(texttemplate.New("text").Parse(textSource))
	htmlTemplate = htmltemplate.Must(htmltemplate.New("html").Parse(htmlSource))
)

var causes = map[webhook.FailureReason]string{
	webhook.FailureConnectTimeout:  "no connection could be made in time",
	webhook.FailureResponseTimeout: "your server did not answer in time",
	webhook.FailureDNS:             "the host name could not be looked up",
	webhook.FailureConnection:      "the connection was refused or broke off",
	webhook.FailureTLS:             "a secure connection could not be set up, and a test request shows what to change",
	webhook.FailureBlockedAddress:  "the host name leads to an address that is not public",
	webhook.FailureAuthentication:  "the webhook's credentials were not accepted",
	webhook.FailureTransform:       "the webhook's transform could not make a body of an event",
	webhook.FailureDestination:     "the queue or topic did not take a message",
	webhook.FailureConsumer:        "your consumer reported a failure",
	webhook.FailureLeaseExpired:    "your consumer pulled a message, and did not settle it in time",
}

const askedForPause = "answered with the header webhook-delivery: disable"

// A Notice is a change of health or a warning of expiry, with what the owners must know to act on it.
type Notice struct {
	ID            string
	To            []string
	HasKey        bool // The organization has an API key for the commands, which are left out otherwise.
	Change        webhook.Notice
	Organization  webhook.Organization
	Webhook       webhook.Webhook
	OldestFailure time.Time // Of the oldest failed attempt that a replay can select; zero if there is none.
	OldestOwed    time.Time // When the oldest event that a recovery would send was published; zero if there is none.
}

// A letter is a notice put into words, which both templates lay out.
type letter struct {
	Subject, Summary, Deadline string
	Portal                     string // What the portal is called.
	Link                       string // To the webhook's page in the portal.
	HasKey                     bool
	Facts                      []fact
	Steps                      []step
}

type fact struct{ Name, Value string }

// A step need not have a command.
type step struct{ Text, Command string }

func (m *Mailer) compose(n Notice) (*gomail.Msg, error) {
	l := m.write(n)
	// The id is the same on every try, so that a mailbox can drop a duplicate.
	message, err := m.newMessage(n.ID, l.Subject, n.To)
	if err != nil {
		return nil, err
	}
	if err := message.SetBodyTextTemplate(textTemplate, l); err != nil {
		return nil, err
	}
	return message, message.AddAlternativeHTMLTemplate(htmlTemplate, l)
}

func (m *Mailer) write(n Notice) letter {
	place := placeOf(n.Webhook)
	l := letter{
		Portal: m.portalName(),
		HasKey: n.HasKey,
		Link:   m.linkTo(n.Webhook),
		Facts: []fact{
			{"Organization", oneLine(cmp.Or(n.Organization.Name, n.Organization.ID))},
			{"Webhook", strings.TrimSpace(n.Webhook.ID + " " + oneLine(n.Webhook.Description))},
		},
	}
	if n.Webhook.Kind != webhook.KindPull { // It cannot be sent a test.
		l.Steps = append(l.Steps, step{"Fix the receiver, and check it with a test request.", m.command("TestWebhook", n, "")})
	}
	l.Steps = append(l.Steps, step{"See how many events it is owed. This changes nothing.", m.command("RecoverWebhook", n, `,"dry_run":true`)})
	if n.Change.Kind == webhook.NoticeExpiring {
		return m.warnOfExpiry(l, n, place)
	}
	return m.tellOfFailure(l, n, place)
}

func (m *Mailer) portalName() string { return oneLine(m.cfg.Brand + " portal") }

// warnOfExpiry completes the letter of a [webhook.NoticeExpiring].
func (m *Mailer) warnOfExpiry(l letter, n Notice, place string) letter {
	l.Subject = oneLine(fmt.Sprintf("Your %s webhook to %s has events expiring", m.cfg.Brand, place))
	l.Facts = append(l.Facts, fact{"Status", string(n.Webhook.Status)})
	if !n.OldestOwed.IsZero() {
		l.Facts = append(l.Facts, fact{"Oldest event owed", readable(n.OldestOwed)})
	}
	l.Summary = fmt.Sprintf("Some events have not reached %s, because they failed or were published during a pause. "+
		"They will soon be deleted, and can then never be sent.", place)
	l.Steps = append(l.Steps, step{"Recover them. This also resumes the webhook, if it is paused.", m.command("RecoverWebhook", n, "")})
	action := "Recover"
	if n.Webhook.Kind == webhook.KindPull {
		l.Summary = "Some events have not been acknowledged by your pull consumer, because nothing has pulled them, they failed, " +
			"or they were published during a pause. They will soon expire."
		l.Steps = append(l.Steps, step{Text: "Start your consumer. It gets the events that wait, and those that you have recovered, by calling PullDeliveries."})
		action = "Recover and pull"
	}
	l.Deadline = fmt.Sprintf("The first of these events expires on %s. %s before then to get everything back.", readable(n.Change.ExpiresAt), action)
	return l
}

// tellOfFailure completes the letter about a webhook that is degraded or paused.
func (m *Mailer) tellOfFailure(l letter, n Notice, place string) letter {
	l.Subject = oneLine(fmt.Sprintf("Your %s webhook to %s is %s", m.cfg.Brand, place, n.Change.Kind))
	l.Deadline = deadline(n)
	if n.Change.Failure != "" { // A receiver may ask for a pause as it acknowledges an event.
		l.Facts = append(l.Facts,
			fact{"Cause", fmt.Sprintf("%s (%s)", cause(n.Change, n.Webhook.Kind), n.Change.Failure)},
			fact{"Failing since", readable(n.Change.FailingSince)})
	}
	if n.Change.FailedDeliveries > 0 {
		l.Facts = append(l.Facts, fact{"Deliveries given up", fmt.Sprint(n.Change.FailedDeliveries, " in a row")})
	}
	if n.Change.Kind == webhook.NoticePaused {
		why := fmt.Sprintf("Deliveries to %s kept failing", place)
		if n.Change.Reason == string(webhook.PausedByReceiver) {
			why = fmt.Sprintf("Your server at %s %s", place, askedForPause)
		}
		l.Summary = why + ", so the webhook has been paused. It is sent nothing, and new events are not queued for it, until you resume it."
		l.Steps = append(l.Steps,
			step{"Resume the webhook and recover: one replay sends every event that failed or was missed.", m.command("RecoverWebhook", n, "")})
	} else {
		l.Summary = fmt.Sprintf("Deliveries to %s are failing, so the webhook is degraded. "+
			"It still gets new events and retries, and its next success makes it active again. If it keeps failing it may be paused.", place)
		l.Steps = append(l.Steps,
			step{"Recover those events, if you would rather not wait for retries or they have run out.", m.command("RecoverWebhook", n, "")})
	}
	return l
}

// placeOf says in a few words where a webhook's events go.
func placeOf(hook webhook.Webhook) string {
	switch hook.Kind {
	case webhook.KindPull:
		return "your pull consumer"
	case webhook.KindSQS:
		return "the SQS queue " + path.Base(hook.Settings.GetSqs().GetQueueUrl())
	case webhook.KindKafka:
		return "the Kafka topic " + hook.Settings.GetKafka().GetTopic()
	default:
		// The rest of the URL may hold a token, and mail is forwarded and archived.
		if u, err := url.Parse(hook.URL); err == nil {
			return u.Host
		}
		return hook.ID
	}
}

func (m *Mailer) command(rpc string, n Notice, fields string) string {
	return fmt.Sprintf(`curl %s/redial.v1.WebhookService/%s -H "Authorization: Bearer $REDIAL_API_KEY" --json '{"webhook_id":"%s"%s}'`,
		m.cfg.PublicURL, rpc, n.Webhook.ID, fields)
}

func cause(change webhook.Notice, kind webhook.Kind) string {
	if change.Failure.MeansNoToken(kind) {
		return "no OAuth2 token could be had from your token server, and a test request shows why"
	}
	if change.Failure == webhook.FailureHTTPStatus {
		return strings.TrimSpace(fmt.Sprintf("your server answered %d %s", change.StatusCode, http.StatusText(int(change.StatusCode))))
	}
	return causes[change.Failure]
}

// deadline gives two dates: retention ends replays and resends, and owed_retention ends recoveries.
func deadline(n Notice) string {
	org := n.Organization
	if n.OldestFailure.IsZero() && n.OldestOwed.IsZero() {
		return fmt.Sprintf("No failed event is waiting to be recovered now. An event that was published and failed at the time of this notice "+
			"would leave retention on %s, and could be recovered until %s.",
			readable(n.Change.At.Add(org.Retention)), readable(n.Change.At.Add(org.OwedRetention)))
	}
	var text string
	if !n.OldestFailure.IsZero() {
		text = fmt.Sprintf("The oldest failed event leaves retention on %s, which is the limit for replaying a window of time. ",
			readable(n.OldestFailure.Add(org.Retention)))
	}
	// An event whose delivery ended late is kept for longer, so this date errs on the safe side.
	recoverBy := cmp.Or(n.OldestOwed, n.OldestFailure).Add(org.OwedRetention)
	if !recoverBy.After(n.Change.At) {
		return text + "Recover now to get back all that is still kept: the oldest events will soon be gone."
	}
	return text + fmt.Sprintf("A recovery sends all that the webhook is owed, in retention or not: recover before %s to get it all back.", readable(recoverBy))
}

func readable(t time.Time) string { return t.UTC().Format("2006-01-02 at 15:04 UTC") }

// oneLine keeps users' text from posing as further lines of the notice.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
