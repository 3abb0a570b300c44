package portal

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// framesSegment begins the addresses of a session that was opened in a frame, and is followed
// by the frame's name. Each name has a cookie of its own, so two organizations' frames can be
// open in one browser.
const framesSegment = "in"

// A place is where a request's answer is shown: in a tab, or in a frame of the operator's page.
type place struct {
	*site
	frame  string // The name in the request's address. It is empty for a session opened in a tab.
	framed bool
}

func (s *site) placeOf(r *http.Request) place {
	destination := r.Header.Get("Sec-Fetch-Dest")
	p := place{site: s, frame: r.PathValue("frame")}
	// A frame's address may be opened in a tab, and the script's requests name no destination.
	p.framed = len(s.FrameAncestors) > 0 && (destination == "iframe" || destination == "frame" || p.frame != "" && destination != "document")
	return p
}

// frameFor names the frames of an organization's links of one scope. The name is no secret.
func frameFor(caller webhook.Caller) string {
	sum := sha256.Sum256([]byte(string(caller.Scope) + " " + caller.OrganizationID))
	return hex.EncodeToString(sum[:8])
}

// path returns the address of a page in the same session, given its segments.
func (p place) path(segments ...string) string {
	if p.frame != "" {
		segments = slices.Concat([]string{framesSegment, p.frame}, segments)
	}
	return p.Path(segments...)
}

// setCookie sets a cookie that no script can read. A negative maxAge deletes the cookie.
func (p place) setCookie(w http.ResponseWriter, name, value, path string, maxAge int) {
	// A strict cookie would be left out of a visit that began on the operator's own site.
	cookie := &http.Cookie{Name: name, Value: value, Path: path, MaxAge: maxAge, HttpOnly: true, Secure: p.HTTPS, SameSite: http.SameSiteLaxMode}
	if p.framed || p.frame != "" {
		// Browsers that block third-party cookies keep a partitioned cookie, for the framing site alone.
		cookie.Partitioned, cookie.Secure, cookie.SameSite = true, true, http.SameSiteNoneMode
	}
	http.SetCookie(w, cookie)
}
