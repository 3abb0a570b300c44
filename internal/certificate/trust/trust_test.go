package trust_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/certificate/trust"
)

func selfSigned(t *testing.T, commonName string, names []string) *x509.Certificate {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: names, NotAfter: time.Now().Add(24 * time.Hour)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		t.Fatal(err)
	}
	return certificate
}

func TestTheCommonNameCountsOnlyInATrustedCertificateWithNoOtherNames(t *testing.T) {
	for _, c := range []struct {
		commonName        string
		names             []string
		trusted, accepted bool
	}{
		{"DB.example", nil, true, true},
		{"other.example", []string{"db.example"}, true, true},
		{"db.example", nil, false, false},
		{"other.example", nil, true, false},
		{"db.example", []string{"other.example"}, true, false},
	} {
		leaf := selfSigned(t, c.commonName, c.names)
		config := &tls.Config{ServerName: "db.example", RootCAs: x509.NewCertPool()}
		if c.trusted {
			config.RootCAs.AddCert(leaf)
		}
		trust.AllowCommonName(config)
		if err := config.VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}}); (err == nil) != c.accepted {
			t.Errorf("%+v: got the error %v", c, err)
		}
	}
}
