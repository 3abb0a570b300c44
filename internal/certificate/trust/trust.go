// Package trust checks the certificates of the operator's own servers.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
)

// AllowCommonName makes a client also accept a certificate that names the server in its
// Common Name alone. "openssl req -x509" makes those, and Go's own check refuses them.
// The configuration must already have its ServerName and RootCAs.
func AllowCommonName(c *tls.Config) {
	c.InsecureSkipVerify = true // VerifyConnection takes the place of Go's check.
	c.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{DNSName: c.ServerName, Roots: c.RootCAs, Intermediates: x509.NewCertPool()}
		if len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 && strings.EqualFold(leaf.Subject.CommonName, c.ServerName) {
			options.DNSName = ""
		}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		_, err := leaf.Verify(options)
		return err
	}
}
