package app

import (
	"crypto/x509"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/web/console"
	"github.com/redial-webhooks/redial/internal/web/portal"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Config is everything that a node needs. docs/operators/configuration.md explains the settings.
type Config struct {
	Listen         string
	TLSCert        string // The paths of two PEM files, or empty for no TLS.
	TLSKey         string
	MetricsListen  string // Empty means no metrics port.
	MaxConnections int    // Zero means the default.
	DatabaseURL    string
	AdminKeys      []string
	EncryptionKeys []string
	AllowNetworks  []netip.Prefix
	EgressProxy    *url.URL // From egress.ParseProxyURL. Nil means none.
	UserAgent      string   // Empty means the default.
	SMTPURL        string
	MailFrom       string
	PublicURL      string // Empty means the address that the node listens on.
	CORSOrigins    []string
	Hold           bool // Hold all sending before this node makes an attempt.
	Brand          web.Brand
	Embedding      portal.Embedding
	PortalKinds    []webhook.Kind        // Empty means http alone.
	PublicCatalog  bool                  // Show the catalog to anyone, with no token.
	SvixAPI        bool                  // Serve Svix's API too.
	AWS            *aws.Config           // The identity that assumes customers' roles. Nil means that none is assumed.
	AWSPrincipal   string                // That identity as trust policies name it. It may be empty.
	SingleSignOn   *console.SingleSignOn // Nil means none.
	Log            *slog.Logger
	Tracer         trace.Tracer // Nil means no tracing.

	// The rest is optional, for the demo and for tests.
	Now           func() time.Time
	RootCAs       *x509.CertPool
	Resolver      *net.Resolver                           // Looks up receivers. Nil means the system's.
	ClientTimeout time.Duration                           // How long a client may take to send a request, or to read an answer.
	OnAttempt     func(webhook.Attempt, webhook.Decision) // It must not block.
}

// now returns the time as PostgreSQL will store it, so that a time is the same
// before and after a trip through the database.
func (c Config) now() time.Time {
	now := time.Now
	if c.Now != nil {
		now = c.Now
	}
	return now().UTC().Truncate(time.Microsecond)
}
