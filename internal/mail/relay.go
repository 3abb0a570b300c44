package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/redial-webhooks/redial/internal/certificate/trust"
)

// A relay is the mail server that REDIAL_SMTP_URL describes.
type relay struct {
	host, port  string
	user        *url.Userinfo // Nil if the relay wants no login.
	implicitTLS bool          // TLS begins with the connection, as smtps:// asks.
	startTLS    gomail.TLSPolicy
	tls         *tls.Config
	helo        string // The name to greet with. Empty means the connection's own address.
}

var (
	defaultPorts     = map[string]string{"smtp": "25", "smtps": "465"}
	startTLSPolicies = map[string]gomail.TLSPolicy{"required": gomail.TLSMandatory, "optional": gomail.TLSOpportunistic, "off": gomail.NoTLS}
	heloPattern      = regexp.MustCompile(`^([\w.-]+|\[[\w.:]+\])$`)
	// The mail library sends a password without TLS to these hosts only.
	localHosts = []string{"localhost", "127.0.0.1", "::1"}
)

// parseRelay reads REDIAL_SMTP_URL. Its errors never quote the password.
func parseRelay(text string) (*relay, error) {
	text, user, err := cutUser(text)
	if err != nil {
		return nil, err
	}
	malformed := errors.New("write it as smtp://[user:password@]host[:port][?option=value&…], or with smtps://")
	u, err := url.Parse(text)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || len(u.Path) > len("/") || u.Fragment != "" {
		return nil, malformed
	}
	r := &relay{
		host:        u.Hostname(),
		port:        cmp.Or(u.Port(), defaultPorts[u.Scheme]),
		user:        user,
		implicitTLS: u.Scheme == "smtps",
		startTLS:    gomail.TLSOpportunistic,
		tls:         &tls.Config{ServerName: u.Hostname()},
	}
	if port, err := strconv.ParseUint(r.port, 10, 16); err != nil || port == 0 {
		return nil, malformed
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("its options cannot be read: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if len(options[name]) > 1 {
			return nil, fmt.Errorf("option %q is given twice; keep one", name)
		}
		if err := r.setOption(name, strings.TrimSpace(options.Get(name))); err != nil {
			return nil, fmt.Errorf("option %q: %w", name, err)
		}
	}
	return r, nil
}

// cutUser takes the user and the password out of a URL. They reach to the last @, so a
// password that was pasted with a / ? or # in it is not mistaken for a host.
func cutUser(text string) (rest string, user *url.Userinfo, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	at := strings.LastIndexByte(rest, '@')
	if at < 0 {
		return text, nil, nil
	}
	name, password, _ := strings.Cut(rest[:at], ":")
	name, nameErr := url.PathUnescape(name)
	password, passwordErr := url.PathUnescape(password)
	if nameErr != nil || passwordErr != nil {
		return "", nil, errors.New("write each % in the user or the password as %25")
	}
	return scheme + "://" + rest[at+1:], url.UserPassword(name, password), nil
}

func (r *relay) setOption(name, value string) error {
	switch name {
	case "helo":
		r.helo = heloName(value)
		if !heloPattern.MatchString(r.helo) {
			return fmt.Errorf("%q is not a host name, such as hooks.example.com", value)
		}
	case "starttls":
		policy, known := startTLSPolicies[strings.ToLower(value)]
		switch {
		case !known:
			return fmt.Errorf("%q is not one of required, optional and off", value)
		case r.implicitTLS:
			return errors.New("smtps:// always uses TLS; remove the option, or use smtp://")
		case policy == gomail.NoTLS && r.user != nil && !slices.Contains(localHosts, r.host):
			return errors.New("a password is sent to another machine only over TLS; for a self-signed certificate, use ca=FILE")
		}
		r.startTLS = policy
	case "ca":
		return r.trust(value)
	default:
		return errors.New("there is no such option; the options are helo, starttls and ca")
	}
	return nil
}

// trust checks the relay's certificate against a PEM file, in place of the system's authorities.
func (r *relay) trust(path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no certificate in PEM", path)
	}
	r.tls.RootCAs = roots
	trust.AllowCommonName(r.tls)
	return nil
}

// defaultHelo returns the first of the machine's name and the public URL's host that is
// a full name or an address, since many relays refuse any other greeting.
func defaultHelo(machine, publicURL string) string {
	if strings.Contains(machine, ".") {
		return heloName(machine)
	}
	if u, err := url.Parse(publicURL); err == nil && strings.ContainsAny(u.Hostname(), ".:") {
		if address, _ := netip.ParseAddr(u.Hostname()); !address.IsUnspecified() {
			return heloName(u.Hostname())
		}
	}
	return ""
}

// heloName writes a host as RFC 5321 wants it in a greeting: an address goes in brackets.
func heloName(host string) string {
	switch address, err := netip.ParseAddr(host); {
	case err != nil:
		return host
	case address.Is4():
		return "[" + host + "]"
	default:
		return "[IPv6:" + address.WithZone("").String() + "]"
	}
}

func (r *relay) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(r.host, r.port))
}

// greet takes a new connection through the greeting, TLS and the login.
func (r *relay) greet(ctx context.Context, conn net.Conn) (*smtp.Client, error) {
	ownAddress, _, _ := net.SplitHostPort(conn.LocalAddr().String()) // A TCP address has a port.
	policy := r.startTLS
	if r.implicitTLS {
		conn, policy = tls.Client(conn, r.tls), gomail.NoTLS
	}
	options := []gomail.Option{
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		gomail.WithTimeout(replyTimeout),
		gomail.WithHELO(cmp.Or(r.helo, heloName(ownAddress))),
		gomail.WithTLSPolicy(policy),
		gomail.WithTLSConfig(r.tls),
	}
	if r.user != nil {
		password, _ := r.user.Password()
		options = append(options, gomail.WithUsername(r.user.Username()), gomail.WithPassword(password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	client, err := gomail.NewClient(r.host, options...)
	if err != nil {
		return nil, err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	return session, withAdvice(err)
}

// withAdvice adds to a failed greeting what to change in REDIAL_SMTP_URL, where that is known.
func withAdvice(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; to trust the server's certificate, add ca=FILE to REDIAL_SMTP_URL", err)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Errorf("%w; use the certificate's name in REDIAL_SMTP_URL, and ca=FILE if it is self-signed", err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%w; this port does not begin with TLS, so use smtp:// in REDIAL_SMTP_URL", err)
	}
	if errors.Is(err, smtp.ErrUnencrypted) {
		return fmt.Errorf("%w; the server offers no STARTTLS, and the password is sent only over TLS", err)
	}
	return err
}
