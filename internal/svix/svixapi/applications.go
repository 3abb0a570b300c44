package svixapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxOrganizationID = 128

func packApplication(org *redialv1.Organization) wire.Application {
	id, uid := wire.ApplicationNames(org)
	created := org.GetCreatedAt().AsTime()
	return wire.Application{ID: id, UID: uid, Name: org.GetName(), Metadata: visible(org.GetMetadata()), CreatedAt: created, UpdatedAt: created}
}

func applicationFields(in *wire.Application) fields {
	noLimit := unsupported{why: "an application has no rate limit; set one on each endpoint"}
	return fields{"name": &in.Name, "uid": &in.UID, "metadata": &in.Metadata, "rateLimit": noLimit, "throttleRate": noLimit}
}

func checkApplicationUID(uid string) error {
	if uid == webhook.Operator {
		return invalid("is the id of Redial's built-in organization; choose another", "body", "uid")
	}
	return checkUID("uid", uid, wire.ApplicationPrefix)
}

// findOrganization finds an application by any of its names. The operator's own organization is none.
func (r *request) findOrganization(ctx context.Context, name string) (*redialv1.Organization, error) {
	if name == webhook.Operator {
		return nil, notFound("application", name)
	}
	got, err := r.redial.Organizations.GetOrganization(ctx, &redialv1.GetOrganizationRequest{OrganizationId: name})
	if !web.IsGone(err) {
		return got.GetOrganization(), err
	}
	listed, err := r.redial.Organizations.ListOrganizations(ctx, &redialv1.ListOrganizationsRequest{ExternalId: name})
	if err != nil {
		return nil, err
	}
	if len(listed.GetOrganizations()) == 0 {
		return nil, notFound("application", name)
	}
	return listed.GetOrganizations()[0], nil
}

// organizationID returns the id of the organization that the path names.
func (r *request) organizationID(ctx context.Context) (string, error) {
	name, own := r.http.PathValue("app"), r.caller.OrganizationID
	if own == "" {
		org, err := r.findOrganization(ctx, name)
		return org.GetId(), err
	}
	if name == own {
		return own, nil
	}
	// An organization's token may not read its organization, but may call it by its other name.
	ids, err := r.Authorizer.OrganizationIDs(ctx, []string{name})
	if err == nil && ids[name] != own {
		err = notFound("application", name)
	}
	return own, err
}

func (r *request) listApplications(ctx context.Context) (answer, error) {
	c := r.cursor(true)
	req := &redialv1.ListOrganizationsRequest{OldestFirst: c.ascending, PageSize: int32(r.limit), PageToken: c.anchor}
	res, err := r.redial.Organizations.ListOrganizations(ctx, req)
	if err != nil {
		return answer{}, err
	}
	isBuiltIn := func(org *redialv1.Organization) bool { return org.GetId() == webhook.Operator }
	orgs, near, far := res.GetOrganizations(), res.GetReversePageToken(), res.GetNextPageToken()
	// The built-in organization is the oldest. It neither takes a place on a page nor makes one more.
	if far != "" && (!c.ascending || slices.ContainsFunc(orgs, isBuiltIn)) {
		req.PageSize, req.PageToken = 1, far
		if res, err = r.redial.Organizations.ListOrganizations(ctx, req); err != nil {
			return answer{}, err
		}
		if c.ascending || slices.ContainsFunc(res.GetOrganizations(), isBuiltIn) {
			orgs, far = append(orgs, res.GetOrganizations()...), res.GetNextPageToken()
		}
	}
	return page(c, list.Map(slices.DeleteFunc(orgs, isBuiltIn), packApplication), near, far, far == ""), nil
}

func (r *request) getApplication(ctx context.Context) (answer, error) {
	org, err := r.findOrganization(ctx, r.http.PathValue("app"))
	return answer{http.StatusOK, packApplication(org)}, err
}

func (r *request) createApplication(ctx context.Context) (answer, error) {
	var in wire.Application
	if _, err := r.read(applicationFields(&in), "name"); err != nil {
		return answer{}, err
	}
	org, created, err := r.ensureOrganization(ctx, in)
	if err != nil {
		return answer{}, err
	}
	sameKey := r.keyDigest() != "" && (in.UID == "" || org.GetMetadata()[requestKey] == r.keyDigest())
	switch {
	case created, sameKey && org.GetName() == in.Name:
		return answer{http.StatusCreated, packApplication(org)}, nil
	case in.UID == "":
		return answer{}, conflict("Idempotency-Key: it created application %s from other input; use a new key", org.GetId())
	case r.getIfExists:
		return answer{http.StatusOK, packApplication(org)}, nil
	}
	return answer{}, conflict("uid: an application already has %q", in.UID)
}

// ensureOrganization creates an application, unless one has its uid. Without a uid, its id is made
// from the Idempotency-Key, so that a repeat of the request finds it on any node.
func (r *request) ensureOrganization(ctx context.Context, in wire.Application) (_ *redialv1.Organization, created bool, _ error) {
	if in.Name == "" {
		return nil, false, invalid("may not be empty", "body", "name")
	}
	if err := checkApplicationUID(in.UID); err != nil {
		return nil, false, err
	}
	own := make(map[string]string)
	if in.UID != "" {
		own[requestKey] = r.keyDigest()
	}
	metadata, err := withOwnKeys(in.Metadata, own)
	if err != nil {
		return nil, false, err
	}
	name := cmp.Or(in.UID, wire.ApplicationPrefix+cmp.Or(r.keyDigest(), rand.Text()))
	req := &redialv1.CreateOrganizationRequest{OrganizationId: name, Name: in.Name, Metadata: metadata}
	for tries := 0; ; tries++ {
		org, err := r.findOrganization(ctx, name)
		if !web.IsGone(err) {
			return org, false, err
		}
		// An id that is taken and finds nothing is that of a deleted organization, which is still being erased.
		if tries > 0 || len(name) > maxOrganizationID {
			req.OrganizationId, req.ExternalId = wire.ApplicationPrefix+rand.Text(), in.UID
		}
		res, err := r.redial.Organizations.CreateOrganization(ctx, req)
		if err == nil || connect.CodeOf(err) != connect.CodeAlreadyExists || tries == maxTries {
			return res.GetOrganization(), true, err
		}
	}
}

// ensureNamedApplication creates the application that a message or a portal link brings along, if
// it does not exist. Its uid must be the name in the path.
func (r *request) ensureNamedApplication(ctx context.Context, application rawJSON) error {
	var in wire.Application
	if _, err := readObject(application, applicationFields(&in), []string{"name"}, "body", "application"); err != nil {
		return err
	}
	if in.UID != r.http.PathValue("app") {
		return invalid("must be the application's name in the path", "body", "application", "uid")
	}
	_, _, err := r.ensureOrganization(ctx, in)
	return err
}

func (r *request) updateApplication(ctx context.Context) (answer, error) {
	name := r.http.PathValue("app")
	org, err := r.findOrganization(ctx, name)
	creates := web.IsGone(err) && !r.patches()
	if err != nil && !creates {
		return answer{}, err
	}
	in := packApplication(org)
	if !r.patches() {
		in.Name, in.Metadata = "", nil
	}
	if creates && !strings.HasPrefix(name, wire.ApplicationPrefix) {
		in.UID = name
	}
	given, err := r.read(applicationFields(&in))
	if err != nil {
		return answer{}, err
	}
	if creates {
		org, created, err := r.ensureOrganization(ctx, in)
		if err == nil && !created {
			err = conflict("uid: an application already has %q", in.UID)
		}
		return answer{http.StatusCreated, packApplication(org)}, err
	}
	if in.Name == "" && (given["name"] || !r.patches()) {
		return answer{}, invalid("is required", "body", "name")
	}

	req := &redialv1.UpdateOrganizationRequest{
		OrganizationId: org.GetId(), Etag: org.GetEtag(), Name: &in.Name, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"metadata"}},
	}
	if req.Metadata, err = withOwnKeys(in.Metadata, org.GetMetadata()); err != nil {
		return answer{}, err
	}
	if req.ExternalId, err = r.externalIDFor(ctx, org, in.UID); err != nil {
		return answer{}, err
	}
	res, err := r.redial.Organizations.UpdateOrganization(ctx, req)
	return answer{http.StatusOK, packApplication(res.GetOrganization())}, err
}

// externalIDFor returns the external id that gives an organization a uid, or nil if it has that uid.
func (r *request) externalIDFor(ctx context.Context, org *redialv1.Organization, uid string) (*string, error) {
	id, old := wire.ApplicationNames(org)
	switch {
	case uid == old:
		return nil, nil
	case id != org.GetId(), uid != id && !strings.HasPrefix(id, wire.ApplicationPrefix):
		return nil, invalid("is this application's id in Redial, so it cannot be changed", "body", "uid")
	case uid == "", uid == id:
		return new(""), nil
	}
	if err := checkApplicationUID(uid); err != nil {
		return nil, err
	}
	_, err := r.findOrganization(ctx, uid)
	if web.IsGone(err) {
		return &uid, nil
	}
	return nil, cmp.Or[error](err, conflict("uid: an application already has %q", uid))
}

func (r *request) deleteApplication(ctx context.Context) (answer, error) {
	id, err := r.organizationID(ctx)
	if err != nil {
		return answer{}, err
	}
	_, err = r.redial.Organizations.DeleteOrganization(ctx, &redialv1.DeleteOrganizationRequest{OrganizationId: id})
	return noContent, err
}
