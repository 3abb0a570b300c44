package httpdest_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// nodeReceiver starts one of the servers in testdata/receivers.mjs, which do with OpenSSL
// what Go's own server cannot. The dialer trusts the server and may reach it.
func nodeReceiver(t *testing.T, kind string) (string, egress.Dialer) {
	t.Helper()
	testenv.DependOn(t, "testdata/receivers.mjs")
	_, dialer := secureReceiver(t, accept)
	lender := httptest.NewTLSServer(nil) // All of httptest's servers have the same certificate.
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(testenv.Program(t, "node"), "testdata/receivers.mjs", kind)
	cmd.Env = append(cmd.Environ(),
		"KEY="+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"CERT="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	return "https://127.0.0.1:" + testenv.Start(t, cmd).WaitForOutput(`port (\d+)\n`)[1], dialer
}

func TestUnusualServersAreReachedOrToldWhatToChange(t *testing.T) {
	for kind, advice := range map[string]string{
		"renegotiates":            "",
		"http2":                   "",
		"AES256-GCM-SHA384":       "",
		"ECDHE-RSA-AES256-SHA384": "ECDHE and AES-GCM",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url, dialer := nodeReceiver(t, kind)

			got := send(t, dialer, url)

			if advice != "" {
				expectFailure(t, got, webhook.FailureTLS, advice)
			} else if got.Class != webhook.ClassAccepted || string(got.Body) != "got {}" {
				t.Errorf("got %+v, want the message accepted", got)
			}
		})
	}
}

func TestEachTLSFailureSaysWhatToChange(t *testing.T) {
	for advice, config := range map[string]*tls.Config{
		"only TLS 1.1 or older":             {MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11},
		"demands a client certificate":      {ClientAuth: tls.RequireAnyClientCert},
		"make client certificates optional": {ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12},
		"ECDHE and AES-GCM":                 {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA}},
		"does not offer HTTP":               {NextProtos: []string{"imap"}},
	} {
		url, dialer := secureReceiver(t, accept, func(s *httptest.Server) { s.TLS = config })
		expectFailure(t, send(t, dialer, url), webhook.FailureTLS, advice)
	}

	dialer := egress.Dialer{Guard: allowing("127.0.0.1/32")}
	plain := httptest.NewServer(http.HandlerFunc(accept))
	defer plain.Close()
	expectFailure(t, send(t, dialer, strings.Replace(plain.URL, "http", "https", 1)), webhook.FailureTLS, "does not speak TLS")
}

// rawReceiver reads each request, writes the answer as it is, and hangs up.
func rawReceiver(t *testing.T, answer string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.Copy(io.Discard, req.Body)
				_, _ = io.WriteString(conn, answer)
			}
			conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestTheStatusLineDecidesThoughTheHeadersAreMalformed(t *testing.T) {
	dialer := egress.Dialer{Guard: allowing("127.0.0.1/32")}
	for _, headers := range []string{
		"Transfer-Encoding: identity\r\n\r\n",
		"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"Content-Length: 2\r\nContent-Length: 0\r\n\r\nok",
		"PHP Warning without a colon\r\n\r\n",
		"X-[Odd]: \x01\r\n\r\n",
		"Server: never ends its headers\r\n",
	} {
		for line, want := range map[string]webhook.Class{"HTTP/1.1 200 OK\r\n": webhook.ClassAccepted, "HTTP/1.0 429\r\n": webhook.ClassThrottled} {
			if got := send(t, dialer, rawReceiver(t, line+headers)); got.Class != want {
				t.Errorf("%q: got %+v, want it %s", line+headers, got, want)
			}
		}
	}
}

func TestAnEarlierAnswerOnAConnectionIsNotTakenForTheNext(t *testing.T) {
	var requests atomic.Int32
	url, dialer := secureReceiver(t, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
	})
	client := httpdest.NewClient(dialer, "")
	defer client.Close()
	receiver, err := client.Receiver(httpdest.Endpoint{URL: url}, httpdest.Headers{})
	if err != nil {
		t.Fatal(err)
	}
	m := webhook.Message{Body: []byte("{}"), Timeouts: webhook.Timeouts{Connect: time.Minute, Response: time.Minute}}

	expectFailure(t, receiver.Send(t.Context(), m), "", "")
	expectFailure(t, receiver.Send(t.Context(), m), webhook.FailureConnection, "")
}
