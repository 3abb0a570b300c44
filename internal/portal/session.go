package portal

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	cookieName = "redial_portal"
	// organizationField is in every form that changes something.
	organizationField = "organization"
)

// A visit is one request by the holder of a portal token.
type visit struct {
	*site
	caller webhook.Caller
	here   string // The path of the page that was asked for.
	query  url.Values
}

// canWrite decides which controls a page shows. What may be done is the API's to decide.
func (v *visit) canWrite() bool { return v.caller.Scope == webhook.ScopeManage }

// identify accepts portal tokens alone, so that no lasting key ends up in a cookie.
func (s *site) identify(ctx context.Context, token string) (webhook.Caller, error) {
	caller, err := s.Identify(ctx, token)
	if err == nil && caller.ExpiresAt == nil {
		return webhook.Caller{}, webhook.ErrUnauthenticated
	}
	return caller, err
}

// enter moves a link's token into a cookie. It always redirects, so that no page has the
// token in its address.
func (s *site) enter(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimSpace(r.URL.Query().Get("token"))
	caller, err := s.identify(r.Context(), token)
	switch {
	case errors.Is(err, webhook.ErrUnauthenticated):
		redirect(s.path("expired")).ServeHTTP(w, r)
	case err != nil:
		s.Log.ErrorContext(r.Context(), "opening a portal link failed", "error", err)
		redirect(s.path("unavailable")).ServeHTTP(w, r)
	default:
		s.setCookie(w, token, max(1, int(math.Ceil(caller.ExpiresAt.Sub(s.Now()).Seconds()))))
		redirect(s.path("webhooks")).ServeHTTP(w, r)
	}
}

func (s *site) leave(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, "", -1)
	redirect(s.path("signed-out")).ServeHTTP(w, r)
}

func (s *site) setCookie(w http.ResponseWriter, token string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name:     cookieName,
		Value:    token,
		Path:     s.root,
		MaxAge:   maxAge,
		HttpOnly: true,
		Secure:   s.https,
		// A strict cookie would be held back from a visit that began on the operator's own site.
		SameSite: http.SameSiteLaxMode,
	})
}

// signedIn runs an action for the holder of the cookie, and explains any error.
func (s *site) signedIn(act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(cookieName)
		if err != nil {
			s.show(noSession).ServeHTTP(w, r)
			return
		}
		caller, err := s.identify(r.Context(), cookie.Value)
		if err != nil {
			s.show(s.explain(r, err)).ServeHTTP(w, r)
			return
		}
		s.withinMemory(w, r, caller.OrganizationID, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{site: s, caller: caller, here: s.root + r.URL.EscapedPath(), query: r.URL.Query()}
			answer, err := v.run(act, r.WithContext(web.WithToken(r.Context(), cookie.Value)))
			if err != nil {
				p := s.explain(r, err)
				answer = page(p.status, problemPage(v, p))
			}
			answer.ServeHTTP(w, r)
		})
	}
}

func (v *visit) run(act action, r *http.Request) (http.Handler, error) {
	if r.Method != http.MethodPost {
		return act(v, r)
	}
	if r.ParseForm() != nil {
		return nil, unreadableForm
	}
	// Tabs share the cookie, so a link opened in one changes whom the forms of all act for.
	if r.PostForm.Get(organizationField) != v.caller.OrganizationID {
		return nil, otherOrganization
	}
	return act(v, r)
}
