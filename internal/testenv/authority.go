package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// A Certificate is valid for 127.0.0.1, as a server's, a client's or an authority's.
type Certificate struct {
	PEM, KeyPEM string
	tls.Certificate

	tb testing.TB
}

// NewAuthority returns a self-signed certificate that nothing trusts yet.
func NewAuthority(tb testing.TB) *Certificate {
	tb.Helper()
	return (&Certificate{tb: tb}).Issue("authority", time.Now().Add(time.Hour))
}

// Issue returns a new certificate that c has signed.
func (c *Certificate) Issue(name string, notAfter time.Time) *Certificate {
	c.tb.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // It fails only if the reader does.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: notAfter, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	parent, signer := c.Leaf, c.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	der, createErr := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
	pair, pairErr := tls.X509KeyPair(certPEM, keyPEM)
	if err := errors.Join(createErr, keyErr, pairErr); err != nil {
		c.tb.Fatal(err)
	}
	return &Certificate{string(certPEM), string(keyPEM), pair, c.tb}
}

// NewReceiver starts an HTTPS receiver whose certificate c has issued, and which trusts the
// client certificates that c issues.
func (c *Certificate) NewReceiver(clients tls.ClientAuthType) *Receiver {
	c.tb.Helper()
	config := &tls.Config{Certificates: []tls.Certificate{c.Issue("server", c.Leaf.NotAfter).Certificate}, ClientAuth: clients, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(c.Leaf)
	return newReceiver(c.tb, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = config
		server.StartTLS()
		return server
	}, nil)
}
