package e2e

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// answerRaw has the receiver write an answer that net/http's server would not.
func (s *scene) answerRaw(write func(net.Conn)) {
	s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			s.t.Error(err)
			return
		}
		defer conn.Close()
		write(conn)
	})
}

func sayAndHangUp(text string) func(net.Conn) {
	return func(conn net.Conn) { _, _ = io.WriteString(conn, text) }
}

// sayAndStall returns only when the sender hangs up.
func sayAndStall(text string) func(net.Conn) {
	return func(conn net.Conn) {
		sayAndHangUp(text)(conn)
		_, _ = io.Copy(io.Discard, conn)
	}
}

// sayForEver repeats its refrain until the sender hangs up.
func sayForEver(text, refrain string, pause time.Duration) func(net.Conn) {
	return func(conn net.Conn) {
		for _, err := io.WriteString(conn, text); err == nil; _, err = io.WriteString(conn, refrain) {
			time.Sleep(pause)
		}
	}
}

func TestTheStatusLineDecidesHoweverAReceiverGoesOn(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
	excerpt := strings.Repeat("x", 4096)
	s := newScene(t, "once")

	for name, tc := range map[string]struct {
		answer       func(net.Conn)
		status       int32
		reason, body string
	}{
		"an endless body":        {sayForEver(ok+"\r\n", excerpt, 0), 200, "", excerpt},
		"a huge body":            {sayForEver(ok+"Content-Length: 999999999999\r\n\r\n", excerpt, 0), 200, "", excerpt},
		"a binary body":          {sayAndHangUp(ok + "\r\n\x89PNG\x00"), 200, "", "\uFFFDPNG\x00"},
		"a body cut short":       {sayAndHangUp(ok + "Content-Length: 99\r\n\r\npart"), 200, "", "part"},
		"false compression":      {sayAndHangUp(ok + "Content-Encoding: gzip\r\n\r\nplain"), 200, "", "plain"},
		"broken chunks":          {sayAndHangUp(ok + "Transfer-Encoding: chunked\r\n\r\nnonsense\r\n"), 200, "", ""},
		"hints first":            {sayAndHangUp("HTTP/1.1 103 Early Hints\r\n\r\n" + ok + "\r\n"), 200, "", ""},
		"an endless error":       {sayForEver("HTTP/1.1 500 Oops\r\n\r\n", excerpt, 0), 500, "http_status", excerpt},
		"a switch of protocols":  {sayAndStall("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"), 101, "http_status", ""},
		"a malformed redirect":   {sayAndHangUp("HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: ::%\r\n\r\n"), 302, "http_status", ""},
		"endless headers":        {sayForEver(ok, "X-More: "+excerpt+"\r\n", 0), 0, "connection", ""},
		"another protocol":       {sayAndHangUp("SSH-2.0-\x00\xff\r\n"), 0, "connection", ""},
		"half a status line":     {sayAndHangUp("HTTP/1.1 2"), 0, "connection", ""},
		"no answer, and goodbye": {sayAndHangUp(""), 0, "connection", ""},
	} {
		s.answerRaw(tc.answer)
		s.publish()

		a := s.Attempts(s.hook)[0]
		if a.GetResponseStatusCode() != tc.status || a.GetFailureReason() != tc.reason || a.GetResponseBody() != tc.body {
			t.Errorf("%s: got attempt %.600v, want status %d and failure reason %q", name, a, tc.status, tc.reason)
		}
		expect(t, name+": delivered", s.latest().GetStatus() == "delivered", tc.reason == "")
		expect(t, name+": requests", len(s.arrivals()), 1)
	}
}

func TestASlowReceiverIsCutOffAtTheTimeout(t *testing.T) {
	t.Parallel()
	const drip = 50 * time.Millisecond
	base := newScene(t, "once")
	base.putPolicy(&redialv1.Policy{Name: "brisk", NoRetries: true, ResponseTimeout: durationpb.New(4 * time.Second)})
	wants := make(map[*scene]string)
	for _, tc := range []struct {
		answer func(net.Conn)
		reason string
	}{
		{sayAndStall("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), ""},
		{sayForEver("HTTP/1.1 200 OK\r\n\r\n", ".", drip), ""},
		{sayForEver("HTTP/1.1 503 Busy\r\n\r\n", ".", drip), "http_status"},
		{sayForEver("HTTP/1.1 200 OK\r\nX-Slow: ", ".", drip), "response_timeout"},
		{sayForEver("", "HTTP/1.1 102 Processing\r\n\r\n", drip), "response_timeout"},
	} {
		s := base.another("acme", "brisk")
		s.answerRaw(tc.answer)
		wants[s] = tc.reason
	}

	base.publish()

	for s, reason := range wants {
		expect(t, "failure reason", s.Attempts(s.hook)[0].GetFailureReason(), reason)
	}
}

func TestOnlyAReusedConnectionThatGivesNoAnswerIsTriedOnceMore(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	dropNext := func(n int32) {
		var seen atomic.Int32
		s.receiver.Handle(func(http.ResponseWriter, *http.Request) {
			if seen.Add(1) <= n {
				panic(http.ErrAbortHandler)
			}
		})
	}
	leaveIdleConnections := func(n int) {
		release := s.stall()
		s.enqueue(n)
		s.awaitArrivals(n)
		release(http.StatusOK)
		s.Settle()
	}
	expectAttempt := func(what, want string, requests int) {
		t.Helper()
		s.publish()
		expect(t, what, fate(s.latest()), want)
		expect(t, what+": requests", len(s.arrivals()), requests)
	}

	dropNext(1)
	expectAttempt("a new connection", "publish failed exhausted after 1", 1)

	leaveIdleConnections(4)
	dropNext(1)
	expectAttempt("a stale connection", "publish delivered after 1", 2)
	dropNext(99)
	expectAttempt("every connection", "publish failed exhausted after 1", 2)
	s.answerRaw(sayAndHangUp("H"))
	expectAttempt("after one byte of an answer", "publish failed exhausted after 1", 1)
}
