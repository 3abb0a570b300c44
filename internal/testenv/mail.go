package testenv

import (
	"slices"
	"sync"
	"testing"

	"github.com/emersion/go-smtp"

	"github.com/redial-webhooks/redial/internal/mail/mailsink"
)

// A Message is a mail that arrived.
type Message = mailsink.Message

// A MailSink is an SMTP server on loopback that keeps what it is sent.
type MailSink struct {
	URL string

	mu       sync.Mutex
	refusal  error
	putOff   []string
	messages []Message
}

// NewMailSink starts a mail server.
func NewMailSink(tb testing.TB) *MailSink {
	tb.Helper()
	sink := new(MailSink)
	server, err := mailsink.Start(sink.take, sink.screen)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(server.Close)
	sink.URL = server.URL
	return sink
}

func (s *MailSink) screen(recipient string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.putOff, recipient) {
		return &smtp.SMTPError{Code: 452, Message: "the mailbox is full"}
	}
	return nil
}

func (s *MailSink) take(message Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal == nil {
		s.messages = append(s.messages, message)
	}
	return s.refusal
}

// Refuse has the server turn messages away with an error, until it is given nil.
func (s *MailSink) Refuse(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = err
}

// PutOff has the server turn away for now these recipients, and no others.
func (s *MailSink) PutOff(addresses ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.putOff = addresses
}

// Messages returns the messages taken so far.
func (s *MailSink) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.messages)
}
