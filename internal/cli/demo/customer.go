package demo

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

// A condition is how well the customer's server is doing.
type condition int

const (
	flaky condition = iota // It refuses every third event, once.
	down
	healthy
)

// A customer is the receiving end: a server that verifies each request and stores its event.
type customer struct {
	listener net.Listener
	server   *http.Server

	mu        sync.Mutex
	condition condition
	stored    map[string]bool // By event id; false if it was seen and refused.
}

// newCustomer only takes a port. The secret comes later, from a webhook that names that port.
func newCustomer() (*customer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &customer{listener: listener, server: &http.Server{ReadHeaderTimeout: 10 * time.Second}, stored: make(map[string]bool)}, nil
}

func (c *customer) url() string { return "http://" + c.listener.Addr().String() + "/webhooks" }

func (c *customer) serve(secret string) error {
	verified, err := receiver.NewHandler(receiver.HandlerConfig{Secret: secret, Store: c.store})
	if err != nil {
		return err
	}
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.refuses(r.Header.Get("Webhook-Id")) {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		verified.ServeHTTP(w, r)
	})
	go func() { _ = c.server.Serve(c.listener) }() // It ends when the listener is closed.
	return nil
}

func (c *customer) close() {
	c.server.Close()
	c.listener.Close() // In case it was never served.
}

func (c *customer) become(condition condition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.condition = condition
}

func (c *customer) refuses(eventID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, seen := c.stored[eventID]
	if !seen {
		c.stored[eventID] = false
	}
	return c.condition == down || c.condition == flaky && !seen && len(c.stored)%3 == 0
}

func (c *customer) store(_ context.Context, event receiver.Event) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored[event.ID] = true
	return nil
}

// count returns how many of these events it has stored.
func (c *customer) count(eventIDs []string) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range eventIDs {
		if c.stored[id] {
			n++
		}
	}
	return n
}
