package webhook

import "time"

// A Message is a signed event, as every kind of destination is handed it.
type Message struct {
	Headers  []Header // The event's id, the time and the signatures.
	Body     []byte
	Timeouts Timeouts
}

// A Header is a name and a value that travel beside a message's body.
type Header struct{ Name, Value string }

// Timeouts bound one attempt.
type Timeouts struct {
	Connect  time.Duration // For DNS, TCP and TLS.
	Response time.Duration // For sending the message and reading the answer.
}
