package pg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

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
)

// parseURL reads a connection string: a URL, or key=value pairs. Its errors never show
// the password.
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
	if err != nil {
		return nil, withoutPassword(err)
	}

	conn := &config.ConnConfig.Config
	settings := conn.RuntimeParams // pgx sends the server every parameter that it does not know.
	settings["application_name"] = cmp.Or(settings["application_name"], settings["fallback_application_name"], "redial")
	delete(settings, "fallback_application_name")
	if err := removeClientParameters(settings); err != nil {
		return nil, err
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, defaultConnectTimeout)

	for _, host := range append([]*pgconn.FallbackConfig{{TLSConfig: conn.TLSConfig}}, conn.Fallbacks...) {
		if c := host.TLSConfig; c != nil && !c.InsecureSkipVerify && c.RootCAs != nil { // With sslmode=verify-full.
			trust.AllowCommonName(c)
		}
	}
	return config, nil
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

// ignored lists the parameters of libpq that pgx does not know, and that Redial can do without.
var ignored = []string{
	"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout", // The watchdog does their work.
	"client_encoding",                           // Go's text is UTF-8.
	"load_balance_hosts",                        // Only one of the hosts is the primary.
	"sslcompression", "gsslib", "gssdelegation", // Servers no longer compress, and there is no GSSAPI.
}

// refused lists libpq's other parameters that pgx does not know. Ignoring one could weaken
// the connection, or lead it to another server.
var refused = map[string]struct {
	except []string // Values that ask for nothing more than Redial does anyway.
	advice string
}{
	"hostaddr":                 {advice: "give the address as the host"},
	"requiressl":               {except: []string{"0"}, advice: "write sslmode=require"},
	"gssencmode":               {except: []string{"disable", "prefer"}, advice: "encrypt with sslmode"},
	"ssl_min_protocol_version": {except: []string{"tlsv1", "tlsv1.1", "tlsv1.2"}, advice: "set it on the server"},
	"ssl_max_protocol_version": {except: []string{"tlsv1.3"}, advice: "set it on the server"},
	"sslcrl":                   {advice: "remove it to connect without the check"},
	"sslcrldir":                {advice: "remove it to connect without the check"},
	"requirepeer":              {advice: "remove it to connect without the check"},
	"sslkeylogfile":            {advice: "remove it"},
	"oauth_issuer":             {advice: useAPassword},
	"oauth_client_id":          {advice: useAPassword},
	"oauth_client_secret":      {advice: useAPassword},
	"oauth_scope":              {advice: useAPassword},
	"scram_client_key":         {advice: useAPassword},
	"scram_server_key":         {advice: useAPassword},
}

const useAPassword = "log in with a password or a client certificate"

// removeClientParameters leaves only the settings that are meant for the server, which
// refuses a connection that names any other.
func removeClientParameters(settings map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value := strings.ToLower(settings[name])
		refusal, listed := refused[name]
		switch {
		case !parameterName.MatchString(name):
			return errMalformedURL
		case listed && value != "" && !slices.Contains(refusal.except, value):
			return fmt.Errorf("the database URL's parameter %s asks for something that Redial does not do; %s", name, refusal.advice)
		case listed, slices.Contains(ignored, name):
			delete(settings, name)
		}
	}
	return nil
}
