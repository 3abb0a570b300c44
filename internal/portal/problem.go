package portal

import (
	"errors"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A problem is why a visitor did not get what they asked for, and the way out.
type problem struct {
	status int
	title  string
	advice string
}

func (p problem) Error() string { return p.title }

const howToGetALink = "To get a new link, open the portal again from your account with the service that sends your webhooks, or ask its support team."

var (
	noSession   = problem{http.StatusUnauthorized, "You need a link to open this page", "This portal opens from a short-lived link, and yours has expired or was opened in another browser. " + howToGetALink}
	linkExpired = problem{http.StatusUnauthorized, "This link has expired", "Links work for a short time only, and must be copied whole. " + howToGetALink}
	signedOut   = problem{http.StatusOK, "You are signed out", howToGetALink}
	readOnly    = problem{http.StatusForbidden, "Your link is read-only", "It can show webhooks and deliveries, but cannot change anything or reveal a secret. Ask for a link with full access."}
	crossSite   = problem{http.StatusForbidden, "That form came from another site", "Nothing was changed. Make the change from the portal's own pages."}
	notFound    = problem{http.StatusNotFound, "There is nothing here", "It may have been deleted, be older than the history that is kept, or belong to another organization than the one your link opens."}
	unavailable = problem{http.StatusServiceUnavailable, "The portal is not available right now", "The fault is on our side. Try again in a moment."}

	unreadableForm    = problem{http.StatusBadRequest, "That form could not be read", "Nothing was changed. A form holds at most 4 MiB; go back and shorten what you entered."}
	otherOrganization = problem{http.StatusConflict, "That form was for another organization", "Nothing was changed. This browser has since opened a link for a different organization. Open the first one's link again to go on there."}
	webhookPaused     = problem{http.StatusConflict, "The webhook is paused", "A paused webhook is sent nothing. Resume it first."}
	eventWithdrawn    = problem{http.StatusConflict, "The sender withdrew this event", "It cannot be sent again."}
	noSuchPage        = problem{http.StatusBadRequest, "This list has no such page", "The address may have been cut short or changed. Start again from the first page."}
	quotaSpent        = problem{http.StatusTooManyRequests, "No replays are left today", "Today's replays are used up, and more are allowed from midnight UTC. Resending a single delivery does not count."}
	stillPaused       = problem{quotaSpent.status, quotaSpent.title, "The webhook is still paused. Recover it after midnight UTC, when more replays are allowed, or resume it now and recover its events later."}
	formReused        = problem{http.StatusConflict, "That form has been sent before", "Nothing was changed this time. Send it again to go ahead."}
)

// byReason puts the refusals whose text is written for programmers into the portal's terms.
var byReason = map[webhook.Reason]problem{
	webhook.ReasonPaused:              webhookPaused,
	webhook.ReasonReplayQuotaExceeded: quotaSpent,
	webhook.ReasonWebhookChanged:      staleForm,
	webhook.ReasonWithdrawn:           eventWithdrawn,
	webhook.ReasonRequestIDReused:     formReused,
	webhook.ReasonTooManySecrets: {http.StatusConflict, "Too many secrets are live",
		"At most 5 secrets can be live at once. Wait for an old one to expire, or choose to stop the old ones at once."},
}

// explain returns what a visitor is told of an error.
func (s *site) explain(r *http.Request, err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	about, sentence := splitRefusal(err)
	if p, ok := byReason[webhook.Reason(about)]; ok {
		return p
	}
	switch code := connect.CodeOf(err); {
	case code == connect.CodeUnauthenticated, errors.Is(err, webhook.ErrUnauthenticated):
		return linkExpired
	case code == connect.CodeNotFound, code == connect.CodeInvalidArgument && strings.HasSuffix(about, "_id"):
		return notFound
	case about == "page_token":
		return noSuchPage
	case code == connect.CodePermissionDenied:
		return readOnly
	case code == connect.CodeInvalidArgument:
		return problem{http.StatusBadRequest, "That request is not valid", sentence}
	case code == connect.CodeFailedPrecondition:
		return problem{http.StatusConflict, "That cannot be done", sentence}
	case code == connect.CodeResourceExhausted:
		return problem{http.StatusTooManyRequests, "That is over a limit", sentence}
	case code == connect.CodeUnknown && r.Context().Err() == nil:
		// The API logs its own failures, which all have a code.
		s.Log.ErrorContext(r.Context(), "a portal page failed", "route", r.Pattern, "error", err)
	}
	return unavailable
}

// show returns the page for a problem of someone who may not be signed in.
func (s *site) show(p problem) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page(p.status, doorPage(s.placeOf(r), p)).ServeHTTP(w, r)
	})
}

func (*visit) showNotFound(*http.Request) (http.Handler, error) { return nil, notFound }
