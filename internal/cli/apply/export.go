package apply

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/sdk"
)

// Export returns a server's settings as a file, with or without the signing secrets.
// All other credentials are masked, since the API never reveals them.
// If only names any organizations, the others are left out, with their webhooks.
func Export(ctx context.Context, client *sdk.Client, only []string, withSecrets bool) (*manifest.File, error) {
	stored, err := load(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, id := range only {
		if stored.organizations[id] == nil {
			return nil, webhook.NotFound("organization", id)
		}
	}
	if len(only) > 0 {
		maps.DeleteFunc(stored.organizations, func(id string, _ *redialv1.Organization) bool { return !slices.Contains(only, id) })
	}
	file, defaults := new(manifest.File), chosen(stored.defaults)
	if proto.Size(defaults) > 0 {
		file.Defaults = manifest.NewEntry(defaults)
	}
	for _, p := range sortedValues(stored.policies) {
		if _, builtIn := policy.BuiltIn(p.GetName()); !builtIn {
			file.Policies = append(file.Policies, manifest.NewEntry(p))
		}
	}
	for _, t := range sortedValues(stored.eventTypes) {
		file.EventTypes = append(file.EventTypes, manifest.NewEntry(t))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCalls)
	for _, org := range sortedValues(stored.organizations) {
		file.Organizations = append(file.Organizations, organizationEntry(org, defaults))
		for _, hook := range stored.webhooksOf[org.GetId()] {
			if hook.GetPauseReason() != string(webhook.PausedManually) {
				hook.Status = "" // Health is not a setting, and the file must not undo a later change of it.
			}
			if webhook.KindOf(hook) == webhook.KindHTTP {
				hook.Kind = "" // It is the default.
			}
			if hook.GetSqs() != nil {
				hook.Sqs.RoleExternalId = "" // Each server makes its own.
			}
			id := hook.GetId()
			if hook.GetExternalId() != "" && stored.webhooks[hook.GetExternalId()].GetOrganizationId() != org.GetId() {
				id, hook.ExternalId = hook.GetExternalId(), "" // It stands as the id, unless that would mean another webhook.
			}
			e := entryOf(new(redialv1.CreateWebhookRequest), hook)
			e.ID, e.Given["secret_url"] = id, hook.SecretUrl != nil
			overrule(defaults, e, "signatures")
			file.Webhooks = append(file.Webhooks, e)
			if withSecrets {
				group.Go(func() error { return addSecret(ctx, client, e, hook.GetId()) })
			}
		}
	}
	return file, group.Wait()
}

func organizationEntry(org *redialv1.Organization, defaults *redialv1.Defaults) *manifest.Entry {
	if org.GetOwedRetention().AsDuration() == webhook.OwedRetention(org.GetRetention().AsDuration(), 0) {
		org.OwedRetention = nil // The default follows retention, which a value in the file would prevent.
	}
	if org.GetMaxWebhooks() == webhook.DefaultMaxWebhooks && defaults.GetMaxWebhooks() == 0 {
		org.MaxWebhooks = 0
	}
	e := entryOf(&redialv1.CreateOrganizationRequest{OrganizationId: org.GetId()}, org)
	overrule(defaults, e, "policy", "owed_retention")
	return e
}

func addSecret(ctx context.Context, client *sdk.Client, e *manifest.Entry, webhookID string) error {
	res, err := call(ctx, client.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: webhookID})
	e.Settings.(*redialv1.CreateWebhookRequest).Secret, e.Given["secret"] = res.GetSecret(), true
	return err
}

// entryOf fills a request with the settings of a stored thing, and returns the request as an entry.
func entryOf(request, stored proto.Message) *manifest.Entry {
	for _, field := range manifest.NewEntry(request).Fields() {
		copyField(request, stored, field.Name())
	}
	return manifest.NewEntry(request)
}
