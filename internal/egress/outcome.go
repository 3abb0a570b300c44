package egress

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// How much of an answer is kept.
const (
	maxBodyBytes   = 4 << 10
	maxHeaderBytes = 2 << 10
	maxErrorRunes  = 300
)

// answer describes a response. The status line alone decides.
func answer(resp *http.Response) webhook.Outcome {
	o := webhook.Outcome{
		StatusCode: int32(resp.StatusCode),
		Headers:    excerptHeaders(resp.Header),
		RetryAfter: resp.Header.Get("Retry-After"),
	}
	// The body of a 101 is the connection itself, and reading it ignores the timeout.
	if resp.StatusCode != http.StatusSwitchingProtocols {
		o.Body, _ = io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes)) // What arrived is the excerpt.
	}
	if class := resp.StatusCode / 100; class != 2 {
		o.Failure = webhook.FailureHTTPStatus
		o.Error = strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
		if class == 3 {
			o.Error += "; redirects are not followed, so give the webhook the final URL"
		}
	}
	return o
}

// excerptHeaders keeps the headers that fit, each counted as its line on the wire.
func excerptHeaders(header http.Header) map[string]string {
	kept := make(map[string]string)
	room := maxHeaderBytes
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := storable(strings.Join(header[name], ", "))
		if size := len(name) + len(": \r\n") + len(value); size <= room {
			kept[name] = value
			room -= size
		}
	}
	return kept
}

// failure describes a request that got no response.
func failure(r Request, err error) webhook.Outcome {
	var (
		reason = webhook.FailureConnection
		text   = err.Error()
	)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	op, isOp := errors.AsType[*net.OpError](err)
	connecting := isOp && op.Op == "dial" || errors.Is(err, errHandshake)
	_, isRecord := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, ErrBlocked) && isOp:
		reason, text = webhook.FailureBlockedAddress, op.Err.Error()
	case errors.Is(err, errResponseTimeout):
		reason, text = webhook.FailureResponseTimeout, fmt.Sprintf("the receiver did not answer within %s", r.ResponseTimeout)
	case errors.Is(err, errConnectTimeout), connecting && isNet && timeout.Timeout():
		reason, text = webhook.FailureConnectTimeout, fmt.Sprintf("no connection was made within %s", r.ConnectTimeout)
	case isDNS:
		// The error's own text would show customers the operator's name server.
		reason, text = webhook.FailureDNS, fmt.Sprintf("the lookup of %s failed", dns.Name)
		if dns.IsNotFound {
			text += ": no such host"
		}
	case errors.Is(err, errHandshake), isRecord,
		// In TLS 1.3 a server refuses a client only after the handshake, with an alert.
		isOp && op.Op == "remote error":
		reason = webhook.FailureTLS
	case isOp:
		text = op.Err.Error() // Without the operator's own address.
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		text = "the receiver closed the connection without a complete answer"
	}
	return webhook.Outcome{Failure: reason, Error: storable(fmt.Sprintf("%.*s", maxErrorRunes, text))}
}

// storable makes a receiver's bytes fit for a text column.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
