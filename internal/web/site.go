package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/a-h/templ"

	"github.com/redial-webhooks/redial/internal/memory/intake"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'"

// A Site is a set of pages whose paths have one prefix.
type Site struct {
	Origin string // Of the public URL.
	Root   string // The prefix as browsers see it, after any path of the public URL.
	HTTPS  bool
	Assets *Assets

	prefix  string
	intake  *intake.Intake
	answers Answers
	door    func(Problem) http.Handler
}

// NewSite returns the site under a prefix such as "/portal". The door shows a problem to
// someone who may not be signed in.
func NewSite(prefix, publicURL string, brand Brand, memory *intake.Intake, answers Answers, door func(Problem) http.Handler) (*Site, error) {
	public, err := url.Parse(publicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	s := &Site{
		Origin:  public.Scheme + "://" + public.Host,
		Root:    strings.TrimRight(public.EscapedPath(), "/") + prefix,
		HTTPS:   public.Scheme == "https",
		prefix:  prefix,
		intake:  memory,
		answers: answers,
		door:    door,
	}
	s.Assets = newAssets(brand, s.Path("assets"))
	return s, nil
}

// Under reports whether a request's path begins with a site's prefix.
func Under(prefix string, r *http.Request) bool {
	return strings.HasPrefix(path.Clean(r.URL.EscapedPath())+"/", prefix+"/")
}

// Path returns an address under the site's root, given its segments.
func (s *Site) Path(segments ...string) string {
	parts := []string{s.Root}
	for _, segment := range segments {
		parts = append(parts, url.PathEscape(segment))
	}
	return strings.Join(parts, "/")
}

// Protect serves routes whose patterns lack the prefix. It refuses forms from other sites, and
// lets only the origins in frameAncestors show a page in a frame.
func (s *Site) Protect(routes http.Handler, frameAncestors []string) (http.Handler, error) {
	forms := http.NewCrossOriginProtection()
	forms.SetDenyHandler(s.door(s.crossSite()))
	// A proxy may change the Host header, which is otherwise what an Origin is compared with.
	if err := forms.AddTrustedOrigin(s.Origin); err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	return withHeaders(frameAncestors, s.withCleanPath(forms.Handler(http.MaxBytesHandler(http.StripPrefix(s.prefix, routes), maxFormBytes)))), nil
}

func withHeaders(frameAncestors []string, next http.Handler) http.Handler {
	policy := contentSecurityPolicy + "; frame-ancestors " + cmp.Or(strings.Join(frameAncestors, " "), "'none'")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Robots-Tag", "noindex")
		// With no-referrer a form's Origin is "null", and over plain HTTP nothing else vouches for it.
		h.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

// withCleanPath redirects a request whose path is not in its shortest form. A [http.ServeMux]
// would too, but to an address that lacks the path of the public URL.
func (s *Site) withCleanPath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest := cmp.Or(strings.TrimPrefix(path.Clean(r.URL.EscapedPath()), s.prefix), "/")
		if r.URL.EscapedPath() == s.prefix+rest {
			next.ServeHTTP(w, r)
			return
		}
		to := url.URL{Opaque: s.Root + rest, RawQuery: r.URL.RawQuery}
		http.Redirect(w, r, to.String(), http.StatusFound)
	})
}

// Page answers with a page.
func Page(status int, content templ.Component) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		templ.Handler(asAsked(r, content), templ.WithStatus(status)).ServeHTTP(w, r)
	})
}

// Redirect sends the browser on to an address.
func Redirect(to string) http.Handler { return http.RedirectHandler(to, http.StatusSeeOther) }
