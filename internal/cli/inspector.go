package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An inspector is the receiver of "redial listen". It prints every request, verified or not.
type inspector struct {
	*listen
	verifier *standardwebhooks.Webhook

	mu    sync.Mutex
	tries map[string]int // By event id, for --fail-first.
}

// A receipt is a request, and what was made of it.
type receipt struct {
	Time     time.Time `json:"time"`
	ID       string    `json:"id"`
	Test     bool      `json:"test"`
	Verified bool      `json:"verified"`
	Problem  string    `json:"problem"`
	Status   int       `json:"status"`
	Body     string    `json:"body"`
}

func (i *inspector) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r := receipt{Time: time.Now(), ID: req.Header.Get(standardwebhooks.HeaderWebhookID), Test: req.Header.Get("Webhook-Test") == "true"}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, 2*webhook.MaxDataBytes))
	if err != nil {
		r.Status, r.Problem = http.StatusBadRequest, err.Error()
	} else if r.Body, err = string(body), i.verifier.Verify(body, req.Header); err != nil {
		r.Status, r.Problem = http.StatusUnauthorized, err.Error()
	} else if r.Verified, r.Status = true, http.StatusNoContent; i.mustFail(r.ID) {
		r.Status, r.Problem = i.Status, "failing on purpose"
	}
	if err := printLine(r.text(i.JSON)); err != nil {
		r.Status, r.Problem = http.StatusInternalServerError, "the request could not be printed"
	}

	select {
	case <-req.Context().Done():
	case <-time.After(time.Duration(i.Delay)):
	}
	w.WriteHeader(r.Status)
	fmt.Fprint(w, r.Problem)
}

func (i *inspector) mustFail(eventID string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tries[eventID] < i.FailFirst {
		i.tries[eventID]++
		return true
	}
	return i.Fail
}

func (r receipt) text(asJSON bool) string {
	if asJSON {
		line, _ := json.Marshal(r) // Its fields always encode.
		return terminal.Escape(string(line))
	}
	verdict := terminal.Status("unverified")
	if r.Verified {
		verdict = terminal.Status("verified")
	}
	if r.Test {
		verdict += " test"
	}
	heading := fmt.Sprintf("%s  %s  %s  answered %d", r.Time.Format(timeLayout), terminal.Bold(terminal.Escape(cmp.Or(r.ID, "-"))), verdict, r.Status)
	if r.Problem != "" {
		heading += ": " + terminal.Escape(r.Problem)
	}
	body := r.Body
	// Indenting keeps the bytes of numbers and the order of keys, which decoding would not.
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(body), "", "  ") == nil {
		body = indented.String()
	}
	return heading + "\n" + terminal.Block("  ", body) + "\n"
}
