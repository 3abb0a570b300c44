package svixapi

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const allTypes = "*"

func (r *request) packEndpoint(hook *redialv1.Webhook) wire.Endpoint {
	out := wire.Endpoint{
		URL: hook.GetUrl(), Description: hook.GetDescription(), Disabled: isPaused(hook), Channels: hook.GetChannels(),
		Metadata: visible(hook.GetMetadata()), Version: 1, CreatedAt: hook.GetCreatedAt().AsTime(), UpdatedAt: hook.GetUpdatedAt().AsTime(),
	}
	out.ID, out.UID = wire.EndpointNames(hook)
	out.RateLimit = math.Ceil(hook.GetRateLimit())
	if !slices.Contains(hook.GetEvents(), allTypes) {
		out.FilterTypes = hook.GetEvents()
	}
	if r.takesNewerFields() {
		out.EventTypes, out.ThrottleRate = out.FilterTypes, out.RateLimit
	}
	return out
}

func isPaused(hook *redialv1.Webhook) bool { return hook.GetStatus() == string(webhook.Paused) }

func isEndpoint(hook *redialv1.Webhook) bool { return hook.GetKind() == string(webhook.KindHTTP) }

// endpoints returns an organization's webhooks that have a URL, newest first. An empty external id means any.
func (r *request) endpoints(ctx context.Context, organizationID, externalID string) iter.Seq2[*redialv1.Webhook, error] {
	req := &redialv1.ListWebhooksRequest{OrganizationId: organizationID, ExternalId: externalID, PageSize: maxLimit + 1}
	return where(r.redial.AllWebhooks(ctx, req), isEndpoint)
}

// findEndpoint finds an endpoint by any of its names.
func (r *request) findEndpoint(ctx context.Context, organizationID, name string) (*redialv1.Webhook, error) {
	if webhook.WebhookID.Matches(name) {
		res, err := r.redial.Webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: name})
		hook := res.GetWebhook()
		if web.IsGone(err) || err == nil && (hook.GetOrganizationId() != organizationID || !isEndpoint(hook)) {
			return nil, notFound("endpoint", name)
		}
		return hook, err
	}
	// Most names are external ids, which have an index. A uid may be only in the metadata.
	for _, externalID := range []string{name, ""} {
		for hook, err := range r.endpoints(ctx, organizationID, externalID) {
			id, uid := wire.EndpointNames(hook)
			if err != nil || name == id || name == uid {
				return hook, err
			}
		}
	}
	return nil, notFound("endpoint", name)
}

// endpoint returns the webhook that the path names.
func (r *request) endpoint(ctx context.Context) (*redialv1.Webhook, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return nil, err
	}
	return r.findEndpoint(ctx, organizationID, r.http.PathValue("endpoint"))
}

func (r *request) listEndpoints(ctx context.Context) (answer, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return answer{}, err
	}
	pack := func(hook *redialv1.Webhook) (any, error) { return r.packEndpoint(hook), nil }
	return r.paginateEndpoints(r.endpoints(ctx, organizationID, ""), pack)
}

func (r *request) paginateEndpoints(hooks iter.Seq2[*redialv1.Webhook, error], pack func(*redialv1.Webhook) (any, error)) (answer, error) {
	c := r.cursor(false)
	if err := c.check(webhook.WebhookID); err != nil {
		return answer{}, err
	}
	return paginateNewestFirst(r, c, hooks, (*redialv1.Webhook).GetId, pack)
}

func (r *request) getEndpoint(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	return answer{http.StatusOK, r.packEndpoint(hook)}, err
}

// readEndpoint decodes the body over in, which may take more fields, and leaves each setting under its older name.
func (r *request) readEndpoint(in *wire.Endpoint, more fields, required ...string) (given map[string]bool, _ error) {
	into := fields{
		"url": &in.URL, "description": &in.Description, "uid": &in.UID, "disabled": &in.Disabled, "channels": &in.Channels, "metadata": &in.Metadata,
		"filterTypes": &in.FilterTypes, "eventTypes": &in.EventTypes, "rateLimit": &in.RateLimit, "throttleRate": &in.ThrottleRate,
		"version": unsupported{"an endpoint has no versions", "1"},
	}
	maps.Copy(into, more)
	given, err := r.read(into, required...)
	switch {
	case err != nil:
		return nil, err
	case in.FilterTypes != nil && in.EventTypes != nil && !slices.Equal(in.FilterTypes, in.EventTypes):
		return nil, invalid("differs from filterTypes, which is its older name; give only one", "body", "eventTypes")
	case in.RateLimit != 0 && in.ThrottleRate != 0 && in.RateLimit != in.ThrottleRate:
		return nil, invalid("differs from rateLimit, which is its older name; give only one", "body", "throttleRate")
	case in.Channels != nil && len(in.Channels) == 0:
		return nil, invalid("may not be empty; give null for every channel", "body", "channels")
	}
	name := "filterTypes"
	if in.EventTypes != nil {
		name, in.FilterTypes = "eventTypes", in.EventTypes
	}
	if in.FilterTypes == nil {
		in.FilterTypes = []string{allTypes}
	}
	if len(in.FilterTypes) == 0 {
		return nil, invalid("may not be empty; give null for every type", "body", name)
	}
	in.RateLimit = in.PerSecond()
	given["filterTypes"] = given["filterTypes"] || given["eventTypes"]
	given["rateLimit"] = given["rateLimit"] || given["throttleRate"]
	return given, nil
}

// checkEndpointUID refuses a uid that an endpoint has, unless this request is a repeat of the one that made it.
func (r *request) checkEndpointUID(ctx context.Context, organizationID, uid string) error {
	if err := checkUID("uid", uid, wire.EndpointPrefix, string(webhook.WebhookID)); err != nil || uid == "" {
		return err
	}
	other, err := r.findEndpoint(ctx, organizationID, uid)
	repeats := r.http.Method == http.MethodPost && r.keyDigest() != "" && other.GetMetadata()[requestKey] == r.keyDigest()
	if web.IsGone(err) || repeats {
		return nil
	}
	return cmp.Or[error](err, conflict("uid: an endpoint of this application already has %q", uid))
}

func (r *request) createEndpoint(ctx context.Context) (answer, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return answer{}, err
	}
	return r.createWebhook(ctx, organizationID, wire.Endpoint{})
}

func (r *request) createWebhook(ctx context.Context, organizationID string, in wire.Endpoint) (answer, error) {
	req := &redialv1.CreateWebhookRequest{
		OrganizationId: organizationID,
		RequestId:      r.keyDigest(),
		// Whatever the defaults are, the receiver gets what Svix would send, and the program can read its URL back.
		BodyFormat: string(webhook.FormatData),
		Signatures: []*redialv1.Signature{{Scheme: signature.Svix}},
		SecretUrl:  new(false),
	}
	_, err := r.readEndpoint(&in, fields{"secret": &req.Secret, "headers": &req.Headers}, "url")
	if err != nil {
		return answer{}, err
	}
	if err := r.checkEndpointUID(ctx, organizationID, in.UID); err != nil {
		return answer{}, err
	}
	own := map[string]string{wire.EndpointUIDKey: in.UID}
	if in.UID != "" {
		own[requestKey] = r.keyDigest()
	}
	if req.Metadata, err = withOwnKeys(in.Metadata, own); err != nil {
		return answer{}, err
	}
	if r.setsExternalIDs() {
		req.ExternalId = in.UID
	}
	req.Url, req.Description, req.Events, req.Channels, req.RateLimit = in.URL, in.Description, in.FilterTypes, in.Channels, in.RateLimit
	req.Secret, req.Status = withSecretPrefix(req.Secret), statusOf(in)
	res, err := r.redial.Webhooks.CreateWebhook(ctx, req)
	return answer{http.StatusCreated, r.packEndpoint(res.GetWebhook())}, err
}

// setsExternalIDs reports whether the caller is one of the operator's. A uid is then also the
// external id, if that is free, so that of two calls that want it at once only one succeeds.
func (r *request) setsExternalIDs() bool { return r.caller.OrganizationID == "" }

func statusOf(in wire.Endpoint) string {
	if in.Disabled {
		return string(webhook.Paused)
	}
	return string(webhook.Active)
}

func (r *request) updateEndpoint(ctx context.Context) (answer, error) {
	organizationID, err := r.organizationID(ctx)
	if err != nil {
		return answer{}, err
	}
	name := r.http.PathValue("endpoint")
	hook, err := r.findEndpoint(ctx, organizationID, name)
	if web.IsGone(err) && !r.patches() {
		if strings.HasPrefix(name, wire.EndpointPrefix) || strings.HasPrefix(name, string(webhook.WebhookID)) {
			name = ""
		}
		return r.createWebhook(ctx, organizationID, wire.Endpoint{UID: name})
	}
	if err != nil {
		return answer{}, err
	}
	req, err := r.readWebhookChange(ctx, hook)
	if err != nil {
		return answer{}, err
	}
	res, err := r.redial.Webhooks.UpdateWebhook(ctx, req)
	return answer{http.StatusOK, r.packEndpoint(res.GetWebhook())}, err
}

func (r *request) readWebhookChange(ctx context.Context, hook *redialv1.Webhook) (*redialv1.UpdateWebhookRequest, error) {
	old := r.packEndpoint(hook)
	in, required := wire.Endpoint{UID: old.UID}, []string{"url"}
	if r.patches() {
		in.URL, in.Disabled, in.Description, in.Channels, in.Metadata, required = old.URL, old.Disabled, old.Description, old.Channels, old.Metadata, nil
	}
	given, err := r.readEndpoint(&in, fields{"secret": unsupported{why: "an update cannot change it; rotate the secret"}}, required...)
	if err != nil {
		return nil, err
	}
	req := &redialv1.UpdateWebhookRequest{
		WebhookId: hook.GetId(), Etag: hook.GetEtag(), Description: &in.Description, Channels: in.Channels,
		UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"channels", "metadata"}},
	}
	// Svix's form of these two can say less than Redial's, so a patch does not write back what it read.
	if given["filterTypes"] || !r.patches() {
		// An import keeps a long list of types as such a filter.
		if hook.GetFilter() != "" && slices.Contains(hook.GetEvents(), allTypes) && !slices.Contains(in.FilterTypes, allTypes) {
			return nil, invalid("would still be narrowed by the webhook's filter; remove that first, in the portal", "body", "filterTypes")
		}
		req.Events = in.FilterTypes
	}
	if given["rateLimit"] || !r.patches() {
		req.RateLimit = &in.RateLimit
	}
	if in.Disabled != old.Disabled {
		req.Status = new(statusOf(in))
	}
	if in.URL != old.URL {
		if len(hook.GetHeaders()) > 0 && originOf(in.URL) != originOf(old.URL) {
			return nil, invalid("is on another host or port, to which Redial does not take the stored headers; remove them first, and set them again afterwards", "body", "url")
		}
		req.Url = &in.URL
		if !hook.GetSecretUrl() {
			req.SecretUrl = new(false)
		}
	}
	if in.UID != old.UID {
		if err := r.checkEndpointUID(ctx, hook.GetOrganizationId(), in.UID); err != nil {
			return nil, err
		}
		if r.setsExternalIDs() && hook.GetExternalId() == old.UID {
			req.ExternalId = &in.UID
		}
	}
	req.Metadata, err = withOwnKeys(in.Metadata, map[string]string{wire.EndpointUIDKey: in.UID, requestKey: hook.GetMetadata()[requestKey]})
	return req, err
}

func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Scheme + "://" + parsed.Host)
}

func (r *request) deleteEndpoint(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	_, err = r.redial.Webhooks.DeleteWebhook(ctx, &redialv1.DeleteWebhookRequest{WebhookId: hook.GetId()})
	return noContent, err
}
