package apply

import (
	"context"

	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/webhook/retention"
)

// The kinds of [Change].
const (
	kindPolicy       = "policy"
	kindDefaults     = "defaults"
	kindEventType    = "event type"
	kindOrganization = "organization"
	kindWebhook      = "webhook"
)

// policy plans a policy. The API replaces a policy whole, so the request starts from the stored one.
func (p *planner) policy(ctx context.Context, e *manifest.Entry) error {
	given := e.Settings.(*redialv1.Policy)
	stored := p.stored.policies[given.GetName()]
	var put *redialv1.PutPolicyRequest
	res, err := p.preview(ctx, e, func() *redialv1.PreviewChangeRequest {
		policy := new(redialv1.Policy)
		proto.Merge(policy, stored)
		// The two fields state one choice, so giving either overrules the other.
		switch {
		case e.Faulty["retry_delays"] || given.GetNoRetries():
			policy.RetryDelays, policy.NoRetries = nil, true
		case len(given.GetRetryDelays()) > 0:
			policy.NoRetries = false
		}
		overlay(policy, e)
		put = &redialv1.PutPolicyRequest{Policy: policy}
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_PutPolicy{PutPolicy: put}}
	})
	if res != nil {
		p.add(e, stored, &Change{
			Kind: kindPolicy, Name: given.GetName(),
			Differences: differences(e, stored, res.GetPolicy()),
			write:       later(p.client.Policies.PutPolicy, put),
		})
	}
	return err
}

// eventType plans an entry of the catalog, which the API also replaces whole.
func (p *planner) eventType(ctx context.Context, e *manifest.Entry) error {
	name := textOf(e.Settings, "name")
	stored := p.stored.eventTypes[name]
	var put *redialv1.PutEventTypeRequest
	res, err := p.preview(ctx, e, func() *redialv1.PreviewChangeRequest {
		put = &redialv1.PutEventTypeRequest{EventType: new(redialv1.EventType)}
		proto.Merge(put.EventType, stored)
		overlay(put.EventType, e)
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_PutEventType{PutEventType: put}}
	})
	if res != nil {
		p.add(e, stored, &Change{
			Kind: kindEventType, Name: name,
			Differences: differences(e, stored, res.GetEventType()),
			write:       later(p.client.Events.PutEventType, put),
		})
	}
	return err
}

func (p *planner) organization(ctx context.Context, e *manifest.Entry) error {
	given := e.Settings.(*redialv1.CreateOrganizationRequest)
	stored := p.stored.organizations[given.GetOrganizationId()]
	p.checkPolicy(e)
	change := &Change{Kind: kindOrganization, Name: given.GetOrganizationId()}
	res, err := p.preview(ctx, e, func() *redialv1.PreviewChangeRequest {
		if stored == nil {
			create := p.newOrganization(e)
			change.write = later(p.client.Organizations.CreateOrganization, create)
			return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_CreateOrganization{CreateOrganization: create}}
		}
		update := new(redialv1.UpdateOrganizationRequest)
		update.UpdateMask = overlay(update, e)
		if e.Given["metadata"] {
			update.Metadata = mergeMap(e, "metadata", given.GetMetadata(), stored.GetMetadata(), exactly)
		}
		change.write = later(p.client.Organizations.UpdateOrganization, update)
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_UpdateOrganization{UpdateOrganization: update}}
	})
	if res != nil {
		change.Differences = differences(e, stored, res.GetOrganization())
		change.Loss, err = p.lossOf(ctx, stored, res.GetOrganization())
		p.add(e, stored, change)
	}
	return err
}

// lossOf says what history a change to an organization deletes, if any.
func (p *planner) lossOf(ctx context.Context, before, after *redialv1.Organization) (string, error) {
	if after.GetRetention().AsDuration() >= before.GetRetention().AsDuration() && after.GetOwedRetention().AsDuration() >= before.GetOwedRetention().AsDuration() {
		return "", nil
	}
	loss, err := call(ctx, p.client.Organizations.PreviewRetention, &redialv1.PreviewRetentionRequest{
		OrganizationId: before.GetId(), Retention: after.GetRetention(), OwedRetention: after.GetOwedRetention(),
	})
	if err != nil || !retention.Destroys(loss) {
		return "", err
	}
	return retention.Warning(loss), nil
}

// checkPolicy refuses an entry whose policy would not exist.
func (p *planner) checkPolicy(e *manifest.Entry) {
	if name := textOf(e.Settings, "policy"); name != "" && !p.policies[name] {
		p.refuse(e, "policy", "there is no policy %q; use standard or strict, or add it under policies", name)
	}
}
