package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

const (
	sessionCookie = "redial_console"
	sessionLength = 12 * time.Hour

	// What a key is sealed for, so that a session's cookie cannot be passed on as a link.
	forSession = "console session"
	forLink    = "console link"

	// maxSignInBytes bounds what a stranger can make the server read, and lets a key fit in a cookie.
	maxSignInBytes = 4 << 10
)

// identify returns the bearer of a key, if it is one of the operator's own.
func (s *site) identify(ctx context.Context, key string) (*redialv1.GetCallerResponse, error) {
	caller, err := s.organizations.GetCaller(web.WithToken(ctx, key), &redialv1.GetCallerRequest{})
	switch code := connect.CodeOf(err); {
	case code == connect.CodeUnauthenticated:
		return nil, wrongKey
	case code == connect.CodePermissionDenied, caller.GetOrganizationId() != "":
		return nil, otherKindOfKey
	}
	return caller, err
}

func (s *site) showSignIn(w http.ResponseWriter, r *http.Request) {
	f := web.NewForm(url.Values{})
	web.Page(http.StatusOK, signInPage(s, f, notices[notice(r.URL.Query().Get(web.NoticeParameter))])).ServeHTTP(w, r)
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignInBytes)
	// A form that cannot be read has no key, and is refused as a wrong one is.
	key := strings.Trim(r.PostFormValue("key"), " \t\r\n\uFEFF")
	s.beginSession(w, r, key, r.PostFormValue("next"))
}

// Link returns an address that signs its bearer in with a key, until a session begun now would end.
func (c *Console) Link(key string) string {
	s := c.site
	return s.Origin + s.link("enter", "token", s.Keys.SealToken(forLink, key, s.Now().Add(sessionLength)))
}

func (s *site) enter(w http.ResponseWriter, r *http.Request) {
	key, ok := s.Keys.OpenToken(forLink, r.URL.Query().Get("token"), s.Now())
	if !ok {
		s.done(noticeLinkExpired, "sign-in").ServeHTTP(w, r)
		return
	}
	s.beginSession(w, r, key, "")
}

// beginSession puts a key in a cookie. The key is encrypted with its time of expiry, so a copy
// of the cookie is no key for the API, and does not outlast the session.
func (s *site) beginSession(w http.ResponseWriter, r *http.Request, key, next string) {
	if _, err := s.identify(r.Context(), key); err != nil {
		f := web.NewForm(url.Values{"next": {next}})
		f.Refuse(s.explain(r, err))
		web.Page(f.Status, signInPage(s, f, "")).ServeHTTP(w, r)
		return
	}
	s.setCookie(w, s.Keys.SealToken(forSession, key, s.Now().Add(sessionLength)), int(sessionLength.Seconds()))
	web.Redirect(s.Root+ownPage(next)).ServeHTTP(w, r)
}

// ownPage returns a path and a query that cannot lead out of the console.
func ownPage(text string) string {
	u, err := url.Parse(text)
	if err != nil || !strings.HasPrefix(u.Path, "/") || u.Path != path.Clean(u.Path) {
		return "/"
	}
	return (&url.URL{Path: u.Path, RawQuery: u.Query().Encode()}).String()
}

func (s *site) leave(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, "", -1)
	s.done(noticeSignedOut, "sign-in").ServeHTTP(w, r)
}

// setCookie sets the session's cookie, which no script can read. A negative maxAge deletes it.
func (s *site) setCookie(w http.ResponseWriter, value string, maxAge int) {
	// A strict cookie would be left out of a link in an alert.
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: value, Path: s.Root, MaxAge: maxAge, HttpOnly: true, Secure: s.HTTPS, SameSite: http.SameSiteLaxMode})
}

// signedIn serves a route to the holder of the cookie. It asks the API about the key every time,
// so a revoked key ends the session at once.
func (s *site) signedIn(to route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(sessionCookie)
		if err != nil {
			s.turnAway(w, r, "")
			return
		}
		key, _ := s.Keys.OpenToken(forSession, cookie.Value, s.Now()) // The API refuses the empty key.
		caller, err := s.identify(r.Context(), key)
		if errors.Is(err, wrongKey) {
			s.setCookie(w, "", -1)
			s.turnAway(w, r, "Your session has ended, or its key was revoked.")
			return
		} else if err != nil {
			s.show(s.explain(r, err)).ServeHTTP(w, r)
			return
		}
		s.WithinMemory(w, r.WithContext(web.WithToken(r.Context(), key)), "", func(w http.ResponseWriter, r *http.Request) {
			v := &visit{site: s, Address: s.AddressOf(r), caller: caller}
			answer, err := v.follow(to, r)
			if err != nil {
				p := s.explain(r, err)
				answer = web.Page(p.Status, problemPage(v, p))
			}
			answer.ServeHTTP(w, r)
		})
	}
}

// turnAway asks for a key, and will then lead to the page that was wanted.
func (s *site) turnAway(w http.ResponseWriter, r *http.Request, why string) {
	next := r.URL.RequestURI()
	if r.Method == http.MethodPost {
		next, why = "/", why+" The form that you sent changed nothing."
	}
	web.Page(http.StatusUnauthorized, signInPage(s, web.NewForm(url.Values{"next": {next}}), why)).ServeHTTP(w, r)
}
