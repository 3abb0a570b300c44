package mail_test

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/redial-webhooks/redial/internal/mail"
)

// A session is with a mail server that knows one password, and has no mailbox for
// "gone" and no room for "full". It sums up each message that it takes.
type session struct {
	conn    *smtp.Conn
	summary []string
	taken   chan<- string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if password != "p@ss/word" {
			return smtp.ErrAuthFailed
		}
		s.summary = append(s.summary, "as "+user)
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if _, secure := s.conn.TLSConnectionState(); secure {
		s.summary = append(s.summary, "over TLS")
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	name, _, _ := strings.Cut(to, "@")
	if code, refused := map[string]int{"gone": 550, "full": 452}[name]; refused {
		return &smtp.SMTPError{Code: code, Message: name}
	}
	s.summary = append(s.summary, "to "+name)
	return nil
}

func (s *session) Data(io.Reader) error {
	s.taken <- strings.Join(s.summary, " ")
	return nil
}

func (*session) Reset()        {}
func (*session) Logout() error { return nil }

// trySending sends a notice through a new server on a loopback address, and returns
// that server's summary of it, if it took it.
func trySending(t *testing.T, urlPrefix, host string, secure *tls.Config, owners ...string) (string, error) {
	t.Helper()
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	taken := make(chan string, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &session{conn: c, taken: taken}, nil }))
	server.TLSConfig, server.AllowInsecureAuth, server.ErrorLog = secure, true, log.New(io.Discard, "", 0)
	defer server.Close()
	if strings.HasPrefix(urlPrefix, "smtps:") {
		listener = tls.NewListener(listener, secure)
	}
	go func() { _ = server.Serve(listener) }() // It ends when the listener is closed.

	n := pauseNotice()
	n.Organization.OwnerEmails = nil
	for _, owner := range owners {
		n.Organization.OwnerEmails = append(n.Organization.OwnerEmails, owner+"@example.com")
	}
	err = send(t, mail.Config{SMTPURL: urlPrefix + listener.Addr().String()}, n)
	if len(taken) == 0 {
		return "", err
	}
	return <-taken, err
}

func TestOneOwnersDeadAddressKeepsTheNoticeFromNoOther(t *testing.T) {
	if got, err := trySending(t, "smtp://", "127.0.0.1", nil, "ann", "gone", "bo"); got != "to ann to bo" || err != nil {
		t.Errorf("with one dead address: sent %q with error %v", got, err)
	}
	if got, err := trySending(t, "smtp://", "127.0.0.1", nil, "gone"); got != "" || !errors.Is(err, mail.ErrNoSuchOwners) {
		t.Errorf("with only a dead address: sent %q with error %v", got, err)
	}
	if got, err := trySending(t, "smtp://", "127.0.0.1", nil, "ann", "full"); got != "" || err == nil || errors.Is(err, mail.ErrNoSuchOwners) {
		t.Errorf("with a passing refusal: sent %q with error %v, want it put off for all", got, err)
	}
}

func TestThePasswordGoesOnlyOverTLSToAServerThatProvesItsName(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has both SSL_CERT_FILE and a second loopback address")
	}
	source := httptest.NewTLSServer(nil) // Its certificate is for 127.0.0.1.
	source.Close()
	secure, roots := &tls.Config{Certificates: source.TLS.Certificates}, filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)

	for _, tc := range []struct {
		urlPrefix, host string
		secure          *tls.Config
		want            string
	}{
		{"smtp://redial:p%40ss%2Fword@", "127.0.0.1", secure, "as redial over TLS to ann"},
		{"smtps://redial:p%40ss%2Fword@", "127.0.0.1", secure, "as redial over TLS to ann"},
		{"smtp://redial:wrong@", "127.0.0.1", secure, "535"},
		{"smtp://redial:p%40ss%2Fword@", "127.0.0.2", secure, "certificate"},
		{"smtps://redial:p%40ss%2Fword@", "127.0.0.2", secure, "certificate"},
		{"smtp://redial:p%40ss%2Fword@", "127.0.0.2", nil, "unencrypted"},
	} {
		got, err := trySending(t, tc.urlPrefix, tc.host, tc.secure, "ann")
		expectText(t, fmt.Sprint(got, err), true, tc.want)
	}
}

func TestBadSettingsAreRefusedByNameWithoutThePassword(t *testing.T) {
	for _, url := range []string{"mail.example:25", "https://a:secret@mail.example", "smtp://a:secret/@mail.example", "smtp://mail.example:0", "smtp://"} {
		_, err := mail.New(mail.Config{SMTPURL: url, From: "a@example.com"})
		expectText(t, fmt.Sprint(err), true, "REDIAL_SMTP_URL")
		expectText(t, fmt.Sprint(err), false, "secret")
	}
	_, err := mail.New(mail.Config{SMTPURL: "smtp://mail.example"})
	expectText(t, fmt.Sprint(err), true, "REDIAL_MAIL_FROM")
}

func TestWithNoMailServerANoticeIsLogged(t *testing.T) {
	var logged strings.Builder

	if err := send(t, mail.Config{Log: slog.New(slog.NewTextHandler(&logged, nil))}, pauseNotice()); err != nil {
		t.Fatal(err)
	}

	expectText(t, logged.String(), true, "webhook paused", "whk_1", "REDIAL_SMTP_URL")
	expectText(t, logged.String(), false, "secret")
}
