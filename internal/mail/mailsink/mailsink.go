// Package mailsink is an SMTP server on loopback, with which the demo and the tests see
// Redial's notices as a mailbox would.
package mailsink

import (
	"io"
	"log"
	"net"
	"strings"

	"github.com/emersion/go-smtp"
	gomail "github.com/wneessen/go-mail"
)

// A Message is a mail that arrived, decoded.
type Message struct {
	To      []string
	Subject string
	Text    string
	HTML    string
	Raw     string
}

// A Server is a running sink.
type Server struct {
	URL string

	smtp     *smtp.Server
	listener net.Listener
}

// Start starts a sink that passes each message to take, and refuses it if that fails.
// Unless screen is nil, it may refuse each recipient first.
func Start(take func(Message) error, screen func(recipient string) error) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{take: take, screen: screen}, nil }))
	server.ErrorLog = log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(listener) }() // It ends when the listener is closed.
	return &Server{URL: "smtp://" + listener.Addr().String(), smtp: server, listener: listener}, nil
}

// Close stops the sink.
func (s *Server) Close() {
	s.smtp.Close()
	s.listener.Close() // In case it was not yet being served.
}

type session struct {
	take   func(Message) error
	screen func(recipient string) error
	to     []string
}

func (*session) Mail(string, *smtp.MailOptions) error { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.screen != nil {
		if err := s.screen(to); err != nil {
			return err
		}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	parsed, err := gomail.EMLToMsgFromString(string(raw))
	if err != nil {
		return err
	}
	message := Message{To: s.to, Subject: strings.Join(parsed.GetGenHeader(gomail.HeaderSubject), ""), Raw: string(raw)}
	for _, part := range parsed.GetParts() {
		content, err := part.GetContent()
		if err != nil {
			return err
		}
		if part.GetContentType() == gomail.TypeTextHTML {
			message.HTML = string(content)
		} else {
			message.Text = string(content)
		}
	}
	return s.take(message)
}

func (s *session) Reset() { s.to = nil }

func (*session) Logout() error { return nil }
