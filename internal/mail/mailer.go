// Package mail writes the notices that an organization's owners and alert addresses get, and
// the links that confirm those addresses, and hands them to an SMTP server.
// Whether and when a notice is due is decided elsewhere.
//
// Start at [Mailer.Send].
package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	netmail "net/mail"
	"net/textproto"
	"os"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

const (
	dialTimeout  = 15 * time.Second
	replyTimeout = time.Minute
	// A relay may scan a message before it answers, and has usually kept the message by
	// then, so giving up early sends a second copy. RFC 5321, 4.5.3.2.6, asks for this long.
	acceptTimeout = 10 * time.Minute
	quitTimeout   = 2 * time.Second
)

// ErrNoSuchRecipients means that the mail server refused every recipient for good.
var ErrNoSuchRecipients = errors.New("the mail server refused every address")

// ErrPutOff means that the mail server refused a recipient for now, and so nothing was sent.
var ErrPutOff = errors.New("the mail server put off an address")

// Config says how mail is sent.
type Config struct {
	SMTPURL   string // Empty means that notices are logged instead.
	From      string
	Brand     string // The name at the top of the portal, or empty.
	PublicURL string // The base of the portal's and the API's URLs in a notice.
	Log       *slog.Logger
}

// A Mailer sends notices. It is safe for concurrent use.
type Mailer struct {
	cfg   Config
	from  *netmail.Address
	relay *relay // Nil if notices are logged.
}

// New checks the configuration and returns a mailer. It does not connect.
func New(cfg Config) (*Mailer, error) {
	m := &Mailer{cfg: cfg}
	if cfg.SMTPURL == "" {
		return m, nil
	}
	var err error
	if m.relay, err = parseRelay(cfg.SMTPURL); err != nil {
		return nil, fmt.Errorf("REDIAL_SMTP_URL: %w", err)
	}
	machine, _ := os.Hostname() // A machine with no name is like a machine with a short name.
	m.relay.helo = cmp.Or(m.relay.helo, defaultHelo(machine, cfg.PublicURL))
	if m.from, err = netmail.ParseAddress(cfg.From); err != nil {
		return nil, errors.New(`REDIAL_SMTP_URL is set, so REDIAL_MAIL_FROM must be an address, such as "Acme <webhooks@example.com>"`)
	}
	return m, nil
}

// Send mails a notice to its recipients, as one message. With no mail
// server or no recipients, it logs the notice instead.
func (m *Mailer) Send(ctx context.Context, n Notice) error {
	if m.relay == nil || len(n.To) == 0 {
		m.cfg.Log.WarnContext(ctx, "notice not mailed, for want of REDIAL_SMTP_URL or owner_emails: webhook "+string(n.Change.Kind),
			"organization_id", n.Organization.ID, "webhook_id", n.Webhook.ID, "failure_reason", n.Change.Failure, "owners", len(n.To))
		return nil
	}
	message, err := m.compose(n)
	if err != nil {
		return fmt.Errorf("compose notice: %w", err)
	}
	return m.deliver(ctx, n.To, message)
}

// newMessage returns a message with no body yet. Its recipients are not shown each other's addresses.
func (m *Mailer) newMessage(id, subject string, to []string) (*gomail.Msg, error) {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.from)
	message.Subject(subject)
	message.SetMessageIDWithValue(id + m.from.Address[strings.LastIndexByte(m.from.Address, '@'):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	if len(to) == 1 {
		return message, message.To(to[0])
	}
	message.SetGenHeaderPreformatted(gomail.Header(gomail.HeaderTo), "undisclosed-recipients:;")
	return message, nil
}

func (m *Mailer) deliver(ctx context.Context, to []string, message *gomail.Msg) error {
	conn, err := m.relay.dial(ctx)
	if err != nil {
		return fmt.Errorf("connect to the mail server: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	session, err := m.relay.greet(ctx, conn)
	if err != nil {
		return fmt.Errorf("greet the mail server: %w", err)
	}
	if err := m.transmit(ctx, session, to, message); err != nil {
		return fmt.Errorf("send the message: %w", err)
	}
	// The server has taken the message, so no failure from here on may cause a second try.
	if session.UpdateDeadline(quitTimeout) == nil {
		_ = session.Quit()
	}
	return nil
}

// transmit is the library's sending, except that one dead address does not
// keep the message from the others.
func (m *Mailer) transmit(ctx context.Context, session *smtp.Client, to []string, message *gomail.Msg) error {
	if err := session.Mail(angled(m.from.Address)); err != nil {
		return err
	}
	accepted := 0
	for _, recipient := range to {
		if err := session.UpdateDeadline(replyTimeout); err != nil {
			return err
		}
		err := session.Rcpt(angled(recipient))
		switch reply, isReply := errors.AsType[*textproto.Error](err); {
		case err == nil:
			accepted++
		case isReply && reply.Code >= 500:
			m.cfg.Log.WarnContext(ctx, "the mail server refused an address", "error", err)
		case isReply:
			return fmt.Errorf("%w: %w", ErrPutOff, err)
		default:
			return err
		}
	}
	if accepted == 0 {
		return ErrNoSuchRecipients
	}
	if err := session.UpdateDeadline(acceptTimeout); err != nil {
		return err
	}
	body, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(body); err != nil {
		return err
	}
	return body.Close()
}

func angled(address string) string { return (&netmail.Address{Address: address}).String() }
