// Package mail writes the notices that an organization's owners get, and hands them
// to an SMTP server. Whether and when one is due is decided elsewhere.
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
	"net/url"
	"strconv"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// ErrNoSuchOwners means that the mail server refused every recipient for good.
var ErrNoSuchOwners = errors.New("the mail server refused every owner's address")

// Config says how mail is sent.
type Config struct {
	SMTPURL   string // Empty means that notices are logged instead.
	From      string
	PublicURL string // The base of the portal's and the API's URLs in a notice.
	Log       *slog.Logger
}

// A Mailer sends notices. It is safe for concurrent use.
type Mailer struct {
	cfg     Config
	from    *netmail.Address
	host    string
	options []gomail.Option
}

// New checks the configuration and returns a mailer. It does not connect.
func New(cfg Config) (*Mailer, error) {
	m := &Mailer{cfg: cfg}
	if cfg.SMTPURL == "" {
		return m, nil
	}
	var err error
	if m.host, m.options, err = parseServer(cfg.SMTPURL); err != nil {
		return nil, err
	}
	if m.from, err = netmail.ParseAddress(cfg.From); err != nil {
		return nil, errors.New(`REDIAL_SMTP_URL is set, so REDIAL_MAIL_FROM must be an address, such as "Acme <webhooks@example.com>"`)
	}
	return m, nil
}

func parseServer(text string) (host string, options []gomail.Option, err error) {
	// The parser's own error quotes the text, which may hold a password.
	malformed := errors.New("REDIAL_SMTP_URL must be smtp://[user:password@]host:port or smtps://…, with special characters in the password percent-encoded")
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return "", nil, malformed
	}
	var defaultPort string
	switch u.Scheme {
	case "smtp":
		defaultPort, options = "25", []gomail.Option{gomail.WithTLSPolicy(gomail.TLSOpportunistic)}
	case "smtps":
		defaultPort, options = "465", []gomail.Option{gomail.WithSSL()}
	default:
		return "", nil, malformed
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return "", nil, malformed
	}
	options = append(options, gomail.WithPort(int(port)))
	if u.User != nil {
		// PLAIN and LOGIN refuse to send the password without TLS, except to localhost.
		password, _ := u.User.Password()
		options = append(options, gomail.WithUsername(u.User.Username()), gomail.WithPassword(password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	return u.Hostname(), options, nil
}

// Send mails a notice to the organization's owners, as one message. With no mail
// server or no owners, it logs the notice instead.
func (m *Mailer) Send(ctx context.Context, n Notice) error {
	owners := n.Organization.OwnerEmails
	if m.host == "" || len(owners) == 0 {
		m.cfg.Log.WarnContext(ctx, "notice not mailed, for want of REDIAL_SMTP_URL or owner_emails: webhook "+string(n.Change.Kind),
			"organization_id", n.Organization.ID, "webhook_id", n.Webhook.ID, "failure_reason", n.Change.Failure, "owners", len(owners))
		return nil
	}
	message, err := m.compose(n)
	if err != nil {
		return fmt.Errorf("compose notice: %w", err)
	}
	// A client for each message, because dialling modifies it.
	client, err := gomail.NewClient(m.host, m.options...)
	if err != nil {
		return err
	}
	conn, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return fmt.Errorf("connect to the mail server: %w", err)
	}
	defer conn.Close()
	if err := m.transmit(ctx, conn, owners, message); err != nil {
		return fmt.Errorf("send notice: %w", err)
	}
	_ = conn.Quit() // The server has taken the message, and must not get it again.
	return nil
}

// transmit is the library's sending, except that one owner's dead address does not
// keep the notice from the others.
func (m *Mailer) transmit(ctx context.Context, conn *smtp.Client, owners []string, message *gomail.Msg) error {
	if err := conn.Mail(angled(m.from.Address)); err != nil {
		return err
	}
	accepted := 0
	for _, owner := range owners {
		err := conn.Rcpt(angled(owner))
		switch reply, isReply := errors.AsType[*textproto.Error](err); {
		case err == nil:
			accepted++
		case isReply && reply.Code >= 500:
			m.cfg.Log.WarnContext(ctx, "the mail server refused an owner's address", "error", err)
		default:
			return err
		}
	}
	if accepted == 0 {
		return ErrNoSuchOwners
	}
	body, err := conn.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(body); err != nil {
		return err
	}
	return body.Close()
}

func angled(address string) string { return (&netmail.Address{Address: address}).String() }
