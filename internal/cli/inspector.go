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
	fixed bool        // Whether it was given its secret, and so looks for no other.
	stop  func(error) // Ends the command, when its output can no longer be written.

	mu      sync.Mutex
	secrets []string
	tries   map[string]int // By event id, for --fail-first.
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
	if body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, 2*webhook.MaxDataBytes)); err != nil {
		r.Status, r.Problem = http.StatusBadRequest, err.Error()
	} else {
		r.Body = string(body)
		i.judge(req, &r)
	}
	if err := printLine(r.text(i.JSON)); err != nil {
		r.Status, r.Problem = http.StatusInternalServerError, "the request could not be printed"
		i.stop(err)
	}

	select {
	case <-req.Context().Done():
	case <-time.After(time.Duration(i.Delay)):
	}
	w.WriteHeader(r.Status)
	fmt.Fprint(w, r.Problem)
}

// judge verifies a request and chooses the answer. With no secret to be had it accepts the
// request all the same: it acts on nothing, and showing what arrives is still of use.
func (i *inspector) judge(req *http.Request, r *receipt) {
	i.mu.Lock()
	defer i.mu.Unlock()
	r.Status = http.StatusNoContent
	err := i.verify(req.Header, r.Body)
	if err != nil && !i.fixed {
		if i.secrets, err = i.discoverSecrets(req.Context(), req.Host); err == nil {
			err = i.verify(req.Header, r.Body)
		}
	}
	r.Verified = err == nil
	if !r.Verified {
		r.Problem = err.Error()
	}
	switch {
	case !r.Verified && len(i.secrets) > 0:
		r.Status = http.StatusUnauthorized
	case i.tries[r.ID] < i.FailFirst:
		i.tries[r.ID]++
		fallthrough
	case i.Fail:
		r.Status, r.Problem = *i.Status, "failing on purpose"
	}
}

func (i *inspector) verify(header http.Header, body string) error {
	err := standardwebhooks.ErrNoMatchingSignature
	for _, secret := range i.secrets {
		var verifier *standardwebhooks.Webhook
		if verifier, err = standardwebhooks.NewWebhook(secret); err != nil {
			return err
		}
		if err = verifier.Verify([]byte(body), header); err == nil {
			break
		}
	}
	return err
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
	answer := fmt.Sprint("answered ", r.Status)
	if r.Status == 0 {
		answer = "not answered"
	}
	heading := fmt.Sprintf("%s  %s  %s  %s", r.Time.Format(timeLayout), terminal.Bold(terminal.Escape(cmp.Or(r.ID, "-"))), verdict, answer)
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
