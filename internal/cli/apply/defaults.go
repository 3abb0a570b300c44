package apply

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A new entry takes the defaults for the fields that it leaves out. The planner fills those in
// itself, for two reasons: a file's own defaults are not yet stored when its entries are checked,
// and a field that is given empty must stay empty, as it would in an update.

// planDefaults plans the file's defaults. It must end before other entries are planned.
func (p *planner) planDefaults(ctx context.Context, e *manifest.Entry) error {
	p.checkPolicy(e)
	var update *redialv1.UpdateDefaultsRequest
	res, err := p.preview(ctx, e, func() *redialv1.PreviewChangeRequest {
		update = new(redialv1.UpdateDefaultsRequest)
		update.UpdateMask = overlay(update, e)
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_UpdateDefaults{UpdateDefaults: update}}
	})
	if res != nil {
		p.defaults = chosen(res.GetDefaults())
		p.plan.enforces = p.defaults.GetValidation() == string(webhook.ValidationEnforce)
		p.add(e, p.stored.defaults, &Change{
			Kind:        kindDefaults,
			Differences: differences(e, p.stored.defaults, res.GetDefaults()),
			write:       later(p.client.Organizations.UpdateDefaults, update),
		})
	}
	return err
}

// chosen returns those of the defaults that differ from Redial's own.
func chosen(all *redialv1.Defaults) *redialv1.Defaults {
	d := proto.CloneOf(all)
	d.Etag = ""
	if d.GetBodyFormat() == string(webhook.FormatEnvelope) {
		d.BodyFormat = ""
	}
	if d.GetRetention().AsDuration() == webhook.DefaultRetention {
		d.Retention = nil
	}
	if d.GetMaxWebhooks() == webhook.DefaultMaxWebhooks {
		d.MaxWebhooks = 0
	}
	if d.GetValidation() == string(webhook.ValidationWarn) {
		d.Validation = ""
	}
	return d
}

// newOrganization returns the request that creates an entry's organization.
func (p *planner) newOrganization(e *manifest.Entry) *redialv1.CreateOrganizationRequest {
	create := proto.CloneOf(e.Settings.(*redialv1.CreateOrganizationRequest))
	for field := range p.defaults.ProtoReflect().Range {
		if !e.Given[field.Name()] {
			copyField(create, p.defaults, field.Name())
		}
	}
	create.IgnoreDefaults = true
	return create
}

// addWebhookDefaults completes the request that creates an entry's webhook.
func (p *planner) addWebhookDefaults(create *redialv1.CreateWebhookRequest, e *manifest.Entry) {
	if !e.Given["body_format"] {
		create.BodyFormat = string(webhook.BodyFormat(p.defaults.GetBodyFormat()).AsDefaultFor(create.GetOrganizationId()))
	}
	if !e.Given["signatures"] {
		create.Signatures = p.defaults.GetSignatures()
	}
	create.BodyFormat = cmp.Or(create.GetBodyFormat(), string(webhook.FormatEnvelope))
	create.NoSignatures = len(create.GetSignatures()) == 0
}

// overrule has an exported entry give the named fields even if they are empty, wherever
// a default would otherwise fill them on another server.
func overrule(defaults *redialv1.Defaults, e *manifest.Entry, names ...protoreflect.Name) {
	for _, name := range names {
		if defaults.ProtoReflect().Has(fieldOf(defaults, name)) {
			e.Given[name] = true
		}
	}
}
