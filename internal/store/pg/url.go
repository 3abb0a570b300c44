package pg

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/redial-webhooks/redial/internal/certificate/trust"
)

const defaultConnectTimeout = 5 * time.Second

var (
	// A mistyped URL can put its password anywhere, so this error quotes nothing.
	errMalformedURL = errors.New("the database URL is malformed; write it as postgres://user:password@host:5432/database, with special characters in the password percent-encoded")

	// An @ or a / in a password would make the rest of it the name of a host or a database.
	unescapedPassword = regexp.MustCompile(`^postgres(ql)?://[^@/:]*:[^@/]*[@/][^?]*@`)
	parameterName     = regexp.MustCompile(`^[\w.]+$`)
	badSeparator      = regexp.MustCompile(`separator "=" in URI query parameter: "(\w+)"`)

	tlsVersions = map[string]uint16{"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
)

// parseURL reads a connection string as psql does: a URL, or key=value pairs. Its errors
// never hold the password.
func parseURL(text string) (*pgxpool.Config, error) {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, `'`} { // Docker's --env-file keeps quotes.
		if len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			text = strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	if text == "" || unescapedPassword.MatchString(text) {
		return nil, errMalformedURL
	}
	config, err := pgxpool.ParseConfig(text)
	if err == nil {
		config, err = pgxpool.ParseConfig(withImplied(text, config.ConnConfig))
	}
	if err != nil {
		return nil, withoutPassword(err)
	}

	conn := &config.ConnConfig.Config
	client := &clientParameters{config: conn, dialer: net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true}}}
	for _, name := range slices.Sorted(maps.Keys(conn.RuntimeParams)) {
		if !parameterName.MatchString(name) {
			return nil, errMalformedURL
		}
		known, err := client.apply(name, conn.RuntimeParams[name])
		if err != nil {
			return nil, fmt.Errorf("the database URL's parameter %s %w", name, err)
		}
		if known {
			delete(conn.RuntimeParams, name)
		}
	}
	for _, host := range client.hosts() {
		if c := host.TLSConfig; c != nil && !c.InsecureSkipVerify && c.RootCAs != nil { // With sslmode=verify-full.
			trust.AllowCommonName(c)
		}
	}
	conn.DialFunc = client.dialer.DialContext
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, defaultConnectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], client.fallbackName, "redial")
	return config, nil
}

// withImplied adds to a connection string what its hostaddr and requiressl imply. pgx knows
// neither, and must have the host and the mode before it sets up TLS.
func withImplied(text string, config *pgx.ConnConfig) string {
	add := func(parameter string) {
		if strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://") {
			text = strings.TrimSuffix(text, "&") + "&" + parameter
		} else {
			text += " " + parameter
		}
	}
	if addresses := config.RuntimeParams["hostaddr"]; addresses != "" && filepath.IsAbs(config.Host) {
		add("host=" + addresses)
	}
	if config.RuntimeParams["requiressl"] == "1" && !strings.Contains(text, "sslmode") {
		add("sslmode=require")
	}
	return text
}

// withoutPassword keeps what one of pgx's errors says of a parameter, and drops what it
// quotes of the connection string.
func withoutPassword(err error) error {
	parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return errMalformedURL
	}
	parseErr.ConnString = ""
	problem := strings.TrimPrefix(parseErr.Error(), "cannot parse ``: ")
	if match := badSeparator.FindStringSubmatch(problem); match != nil {
		return fmt.Errorf("the database URL's parameter %s needs exactly one =; write any other as %%3D", match[1])
	}
	if strings.HasPrefix(problem, "failed to parse as") {
		return errMalformedURL
	}
	return fmt.Errorf("the database URL is wrong: %s", problem)
}

// clientParameters applies the parameters that psql acts on and pgx does not know. pgx
// would send them to the server as settings, and the server would refuse to connect.
type clientParameters struct {
	config       *pgconn.Config
	dialer       net.Dialer
	fallbackName string
}

// apply reports whether a parameter is the client's own. Its error continues a sentence
// that names the parameter.
func (p *clientParameters) apply(name, value string) (known bool, err error) {
	var n int
	switch keepAlive := &p.dialer.KeepAliveConfig; name {
	case "keepalives":
		if n, err = wholeNumber(value); n == 0 {
			keepAlive.Enable, p.dialer.KeepAlive = false, -1
		}
	case "keepalives_idle":
		n, err = wholeNumber(value)
		keepAlive.Idle = time.Duration(n) * time.Second
	case "keepalives_interval":
		n, err = wholeNumber(value)
		keepAlive.Interval = time.Duration(n) * time.Second
	case "keepalives_count":
		keepAlive.Count, err = wholeNumber(value)
	case "tcp_user_timeout": // The watchdog does its work.
		_, err = wholeNumber(value)
	case "fallback_application_name":
		p.fallbackName = value
	case "hostaddr":
		err = p.setAddresses(value)
	case "ssl_min_protocol_version":
		err = p.setTLSVersion(value, func(c *tls.Config, version uint16) { c.MinVersion = version })
	case "ssl_max_protocol_version":
		err = p.setTLSVersion(value, func(c *tls.Config, version uint16) { c.MaxVersion = version })
	case "gssencmode":
		if value != "disable" && value != "prefer" {
			err = errors.New("must be disable or prefer, since Redial has no GSSAPI encryption; encrypt with sslmode")
		}
	case "requiressl": // See withImplied.
		if value == "1" && slices.ContainsFunc(p.hosts(), func(h *pgconn.FallbackConfig) bool { return h.TLSConfig == nil && !filepath.IsAbs(h.Host) }) {
			err = errors.New("contradicts sslmode; remove one of them")
		}
	case "sslcrl", "sslcrldir", "requirepeer":
		if value != "" {
			err = errors.New("asks for a check that Redial cannot make; remove it to connect without the check")
		}
	case "client_encoding": // Go's text is UTF-8.
	case "load_balance_hosts": // Only one of the hosts is the primary.
	case "sslcompression", "gsslib", "gssdelegation": // Servers no longer compress, and there is no GSSAPI.
	default:
		return false, nil
	}
	return true, err
}

func wholeNumber(value string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return max(n, 0), nil
}

// hosts returns each way to connect, in the order that they are tried.
func (p *clientParameters) hosts() []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: p.config.Host, TLSConfig: p.config.TLSConfig}}, p.config.Fallbacks...)
}

func (p *clientParameters) setTLSVersion(value string, set func(*tls.Config, uint16)) error {
	version, ok := tlsVersions[strings.ToLower(value)]
	if !ok && value != "" {
		return errors.New("must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	for _, host := range p.hosts() {
		if host.TLSConfig != nil {
			set(host.TLSConfig, version)
		}
	}
	return nil
}

// setAddresses has each host reached at a given address, with no look-up.
func (p *clientParameters) setAddresses(value string) error {
	var names []string
	for _, host := range p.hosts() {
		names = append(names, host.Host)
	}
	names, addresses := slices.Compact(names), strings.Split(value, ",")
	if len(addresses) != len(names) || slices.ContainsFunc(addresses, func(a string) bool { return net.ParseIP(a) == nil }) {
		return errors.New("must list one IP address for each host")
	}
	p.config.LookupFunc = func(_ context.Context, host string) ([]string, error) {
		return []string{addresses[slices.Index(names, host)]}, nil
	}
	return nil
}
