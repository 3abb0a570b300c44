package pg

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestConnectionStringsAreReadInEachDocumentedForm(t *testing.T) {
	const url = "postgres://u:pw@db.internal/d"
	for _, text := range []string{
		url,
		" " + url + "\r\n",
		`"` + url + `"`,
		`' ` + url + `'`,
		"postgresql://u:p%77@db.internal:5432/d?",
		"host=db.internal user=u dbname=d password='pw'",
		`"host = db.internal user=u password=pw dbname=d keepalives=0"`,
		url + "?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=2&tcp_user_timeout=1000",
		url + "?gssencmode=prefer&gsslib=gssapi&gssdelegation=0&sslcompression=1&sslsni=0&channel_binding=require",
		url + "?client_encoding=auto&load_balance_hosts=random&requiressl=0&sslcrl=&target_session_attrs=primary",
		url + "?ssl_min_protocol_version=TLSv1.2&ssl_max_protocol_version=TLSv1.3",
		url + "?application_name=redial&fallback_application_name=other",
	} {
		config, err := parseURL(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		c := config.ConnConfig
		got := fmt.Sprintln(c.Host, c.Port, c.User, c.Password, c.Database, c.RuntimeParams)
		if want := "db.internal 5432 u pw d map[application_name:redial]\n"; got != want {
			t.Errorf("%q: got %s want %s", text, got, want)
		}
	}
}

func TestErrorsNameTheParameterAndNeverThePassword(t *testing.T) {
	const url = "postgres://u:hunter2@db.internal/d?"
	for text, want := range map[string]string{
		url + "sslkeylogfile=keys.log":            "sslkeylogfile",
		url + "oauth_issuer=https://id.internal":  "oauth_issuer",
		url + "oauth_client_secret=hunter2":       "oauth_client_secret",
		url + "ssl_min_protocol_version=TLSv1.3":  "ssl_min_protocol_version",
		url + "requiressl=1":                      "write sslmode=require",
		url + "gssencmode=require":                "gssencmode",
		url + "sslmode=yes":                       "sslmode",
		url + "sslmode":                           "sslmode needs exactly one =",
		url + "options=-c%20a=b":                  "options needs exactly one =",
		url + "sslmode=disable&requiressl=1":      "requiressl",
		url + "sslcrl=revoked.pem":                "sslcrl",
		url + "connect_timeout=5s":                "connect_timeout",
		url + "target_session_attrs=master":       "target_session_attrs",
		url + "channel_binding=on":                "channel_binding",
		url + "ssl_max_protocol_version=1.3":      "ssl_max_protocol_version",
		url + "hostaddr=127.0.0.2":                "hostaddr",
		"postgres://u:hunter2@db:port/d":          "port",
		"password=hunter2 port=x":                 "port",
		"postgres://u:a@hunter2@db/d":             "percent-encoded",
		"postgres://u:12/hunter2@db/d":            "percent-encoded",
		"postgres://u:hunter2%zz@db/d":            "percent-encoded",
		"postgresql+psycopg://u:hunter2@db/d?a=b": "malformed",
		"password=my hunter2 host=db":             "malformed",
		`""`:                                      "malformed",
	} {
		_, err := parseURL(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got error %v, want one with %q and without the password", text, err, want)
		}
	}
}

func TestVerifyFullTakesAHostInTheCommonNameAsPsqlDoes(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "db.internal"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	path := filepath.Join(t.TempDir(), "root.crt")
	if err := errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600)); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(nil)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	defer server.Close()

	for host, want := range map[string]bool{"db.internal": true, "other.internal": false} {
		config, err := parseURL("postgres://" + host + "/d?sslmode=verify-full&sslrootcert=" + path)
		if err != nil {
			t.Fatal(err)
		}
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config.ConnConfig.TLSConfig)
		if err == nil {
			conn.Close()
		}
		if (err == nil) != want {
			t.Errorf("as %s, the handshake gave %v", host, err)
		}
	}
}
