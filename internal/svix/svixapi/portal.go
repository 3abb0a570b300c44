package svixapi

import (
	"cmp"
	"context"
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// defaultExpiry is Svix's, in seconds.
const defaultExpiry int32 = 7 * 24 * 60 * 60

func (r *request) openPortal(ctx context.Context) (answer, error) {
	var (
		req         redialv1.CreatePortalLinkRequest
		expiry      *int32
		application rawJSON
	)
	_, err := r.read(fields{
		"expiry": &expiry, "readOnly": &req.ReadOnly, "application": &application,
		"featureFlags": unsupported{why: "every customer sees the same catalog"},
		"capabilities": unsupported{why: "a link may do everything or only look; use readOnly"},
		"sessionId":    unsupported{why: "links cannot be ended by a name of yours"},
	})
	if err != nil {
		return answer{}, err
	}
	req.OrganizationId, err = r.organizationID(ctx)
	if web.IsGone(err) && application != "" {
		if err := r.ensureNamedApplication(ctx, application); err != nil {
			return answer{}, err
		}
		req.OrganizationId, err = r.organizationID(ctx)
	}
	if err != nil {
		return answer{}, err
	}
	req.Ttl = seconds(cmp.Or(expiry, new(defaultExpiry)))
	link, err := r.redial.Organizations.CreatePortalLink(ctx, &req)
	return answer{http.StatusOK, map[string]string{"url": link.GetUrl(), "token": link.GetToken()}}, err
}

func (r *request) logOut(ctx context.Context) (answer, error) {
	if r.caller.Kind != webhook.ActorLink { // EndSession would succeed, and leave a key working.
		return answer{}, failf(http.StatusForbidden, "insufficient_access", "only a token from app-portal-access can log out; revoke a key instead")
	}
	_, err := r.redial.Organizations.EndSession(ctx, &redialv1.EndSessionRequest{EndLink: true})
	return noContent, err
}
