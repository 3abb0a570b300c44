package pemtext_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/certificate/pemtext"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestPastedTextReadsAsCleanTextDoes(t *testing.T) {
	c := testenv.NewAuthority(t)
	clean := c.PEM + c.KeyPEM
	for name, text := range map[string]string{
		"clean":           clean,
		"from Notepad":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"indented":        "  " + strings.ReplaceAll(clean, "\n", " \n\t  "),
		"on one line":     strings.ReplaceAll(clean, "\n", ""),
		"from JSON":       `"` + strings.ReplaceAll(clean, "\n", `\r\n`) + `"`,
		"among comments":  "Bag Attributes\n    localKeyID: 01\n" + c.PEM + "Key Attributes: <No Attributes>\n" + c.KeyPEM,
		"with parameters": "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n" + clean,
	} {
		f, err := pemtext.Parse(text)
		if err != nil || f.CertificateText() != c.PEM || f.Key == nil || !f.LeadWith(f.Key) {
			t.Errorf("%s: got %q and error %v, want the certificate and its key", name, f.CertificateText(), err)
		}
	}
}

func TestEachRefusalSaysWhatIsWrong(t *testing.T) {
	c := testenv.NewAuthority(t)
	small, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	for want, text := range map[string]string{
		"is not PEM":          "/etc/ssl/client.pem",
		"is cut short":        c.PEM[:100] + c.PEM,
		"damaged":             strings.Replace(c.PEM, "\nM", "\n…", 1),
		"cannot be read":      strings.Replace(c.PEM, "\nM", "\nA", 1),
		"passphrase":          strings.ReplaceAll(c.KeyPEM, "EC PRIVATE", "ENCRYPTED PRIVATE"),
		"CERTIFICATE REQUEST": strings.ReplaceAll(c.PEM, "CERTIFICATE", "CERTIFICATE REQUEST"),
		"more than one":       c.KeyPEM + c.KeyPEM,
		"1024 bits":           string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(small)})),
	} {
		if _, err := pemtext.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}
