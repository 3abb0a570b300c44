package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// issueCertificate writes a self-signed certificate for 127.0.0.1 and its key, and returns
// a client that trusts only that one.
func issueCertificate(t *testing.T, certFile, keyFile string) *http.Client {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil) // It fails only on a reader that is given.
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	if err := errors.Join(certErr, keyErr, os.WriteFile(certFile, certPEM, 0o600), os.WriteFile(keyFile, keyPEM, 0o600)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
}

func TestTheListenerSpeaksTLSAndPicksUpARenewedCertificate(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	first := issueCertificate(t, certFile, keyFile)
	node, api := testenv.Serve(t, testenv.Database(t), "REDIAL_TLS_CERT="+certFile, "REDIAL_TLS_KEY="+keyFile)
	call := func(client *http.Client) error {
		ctx, info := connect.NewClientContext(t.Context())
		info.RequestHeader().Set("Authorization", "Bearer "+testenv.AdminKey)
		_, err := redialv1connect.NewPolicyServiceClient(client, api.URL, connect.WithGRPC()).GetPolicy(ctx, &redialv1.GetPolicyRequest{Name: "standard"})
		return err
	}
	res, err := first.Get(api.URL + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	res.Body.Close()
	expect(t, "the probe's answer", res.Proto+" "+res.Status, "HTTP/2.0 200 OK")
	expect(t, "a gRPC call", call(first), nil)

	expect(t, "emptying the key file", os.Truncate(keyFile, 0), nil)
	expect(t, "a call halfway through a renewal", call(first), nil)
	node.WaitForOutput("keeping the old certificate")

	second := issueCertificate(t, certFile, keyFile)
	expect(t, "a call that trusts the new certificate", call(second), nil)
	expect(t, "a call that trusts only the old one", connect.CodeOf(call(first)), connect.CodeUnavailable)
}

func TestANodeDoesNotStartOnBadTLSSettings(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"set both":     {"--tls-cert=cert.pem"},
		"no such file": {"--tls-cert=cert.pem", "--tls-key=key.pem"},
	} {
		output, err := testenv.Command(t, []string{
			"REDIAL_LISTEN=127.0.0.1:0", "REDIAL_DATABASE_URL=" + testenv.Database(t),
			"REDIAL_ADMIN_KEY=" + testenv.AdminKey, "REDIAL_ENCRYPTION_KEY=" + testenv.EncryptionKey,
		}, append([]string{"serve"}, flags...)...).CombinedOutput()
		expect(t, "the start fails", err != nil, true)
		expectMention(t, string(output), "REDIAL_TLS_KEY", want)
	}
}
