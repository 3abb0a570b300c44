package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/expression/transform"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maskedPassword = ":" + webhook.Mask + "@"
	standInURL     = "https://example.com"
)

// withoutPassword takes the mask out of a URL that has one in the place of its password.
func withoutPassword(url string) string { return strings.Replace(url, maskedPassword, "@", 1) }

// webhooks plans the entries of one organization's webhooks.
func (p *planner) webhooks(ctx context.Context, organization string, entries []*manifest.Entry) error {
	all := make([]*wanted, len(entries))
	for i, e := range entries {
		all[i] = &wanted{Entry: e, given: e.Settings.(*redialv1.CreateWebhookRequest)}
		p.checkWebhook(all[i])
	}
	m := matcher{p, p.stored.webhooksOf[organization], make(map[*redialv1.Webhook]*wanted)}
	if err := m.match(ctx, all); err != nil {
		return err
	}
	count, taken := len(m.siblings), make(externalIDs)
	for _, hook := range m.siblings {
		taken[hook.GetExternalId()] = hook.GetId()
	}
	for _, w := range all {
		if w.faulty {
			continue
		}
		w.nameWebhook()
		w.paceForChat()
		p.claim(taken, w.Entry, w.stored.GetExternalId())
		var err error
		switch {
		case w.stored != nil && w.Given["kind"] && webhook.KindOf(w.given) != webhook.KindOf(w.stored):
			p.refuse(w.Entry, "kind", "is fixed at creation, and this webhook's is %s; give the entry another id, to make a new webhook", webhook.KindOf(w.stored))
		case w.stored != nil:
			err = p.updateWebhook(ctx, w)
		case count == webhook.MaxPerOrganization:
			p.refuse(w.Entry, "", "this webhook would take the organization %q past the limit of 1,000", organization)
		default:
			count++
			err = p.createWebhook(ctx, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkWebhook makes the checks that the server's preview does not.
func (p *planner) checkWebhook(w *wanted) {
	p.settleID(w)
	p.checkPolicy(w.Entry)
	if id := w.given.GetOrganizationId(); id != "" && !p.organizations[id] {
		p.refuse(w.Entry, "organization_id", "there is no organization %q; add it under organizations", id)
	}
	if w.Given["secret"] && strings.TrimSpace(w.given.GetSecret()) == "" {
		p.refuse(w.Entry, "secret", "is empty; give the secret that the receiver holds, or leave the field out")
	}
	if w.given.GetSecret() == webhook.Mask { // Some signatures would take the mask itself for a secret.
		w.given.Secret = ""
	}
}

// paceForChat gives a webhook that gains a ready-made transform the rate of that service, unless
// the file gives one.
func (w *wanted) paceForChat() {
	ready, named := transform.Named(w.given.GetTransform())
	if named && !w.Given["rate_limit"] && w.stored.GetTransform() != ready.Expression {
		w.given.RateLimit, w.Given["rate_limit"] = ready.Limit(w.stored.GetRateLimit()), true
	}
}

// dropMissing takes out the masks for which no value is stored, and returns their paths.
func dropMissing(url *string, headers map[string]string, stored *redialv1.Webhook) (missing []string) {
	if url != nil && strings.Contains(*url, maskedPassword) && !strings.Contains(stored.GetUrl(), maskedPassword) {
		*url, missing = withoutPassword(*url), append(missing, "url")
	}
	for name, value := range headers {
		if value == webhook.Mask && !hasHeader(stored, name) {
			delete(headers, name)
			missing = append(missing, "headers."+name)
		}
	}
	return missing
}

// withURL adds the URL to the paths of missing values, unless its password has put it there.
func withURL(missing []string) []string {
	if slices.Contains(missing, "url") {
		return missing
	}
	return append(missing, "url")
}

func hasHeader(hook *redialv1.Webhook, name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(hook.GetHeaders())), func(stored string) bool { return strings.EqualFold(stored, name) })
}

func (w *wanted) change(result *redialv1.Webhook) *Change {
	url := webhook.AddressOf(result)
	if w.UsesVariables("url") || w.UsesVariables("sqs.queue_url") || w.UsesVariables("kafka.brokers") || w.UsesVariables("kafka.topic") {
		url = Hidden
	}
	return &Change{
		Kind: kindWebhook, Name: cmp.Or(w.ID, url), Organization: result.GetOrganizationId(), WebhookID: w.stored.GetId(),
		Differences: differences(w.Entry, w.stored, result),
	}
}

func (p *planner) createWebhook(ctx context.Context, w *wanted) error {
	var create *redialv1.CreateWebhookRequest
	var missing []string
	res, err := p.preview(ctx, w.Entry, func() *redialv1.PreviewChangeRequest {
		create, missing = w.createRequest()
		p.addWebhookDefaults(create, w.Entry)
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_CreateWebhook{CreateWebhook: create}}
	})
	if res == nil {
		return err
	}
	for _, path := range missing {
		p.warn(w.Entry, path, "the file has only the mask, so the new webhook is paused; give the real value, and status: active")
		w.Given["status"] = true
	}
	change := w.change(res.GetWebhook())
	change.NewSecret = create.GetSecret() == ""
	if !change.NewSecret {
		change.Differences = append(change.Differences, Difference{"secret", "", Hidden})
	}
	// Two runs at once, as two CI jobs may be, send the same request id and so create one webhook.
	identity := cmp.Or(w.ID, fmt.Sprint(webhook.AddressOf(res.GetWebhook()), eventSet(create.GetEvents())))
	if w.ID == "" && res.GetWebhook().GetSecretUrl() { // A hash of the real URL would be stored in the clear.
		identity += strconv.Itoa(w.Line)
	}
	create.RequestId = fmt.Sprintf("apply:%x", sha256.Sum256([]byte(identity)))
	change.write = func(ctx context.Context) error {
		res, err := call(ctx, p.client.Webhooks.CreateWebhook, create)
		if connect.CodeOf(err) == connect.CodeAlreadyExists || p.stored.webhooks[res.GetWebhook().GetId()] != nil {
			// An earlier run used the request id, for a webhook that has since been edited to match no more.
			create.RequestId = ""
			res, err = call(ctx, p.client.Webhooks.CreateWebhook, create)
		}
		change.WebhookID = res.GetWebhook().GetId()
		return err
	}
	p.add(w.Entry, w.stored, change)
	return nil
}

// createRequest returns the request that creates the webhook, and the paths of the masked
// values that the request leaves out.
func (w *wanted) createRequest() (_ *redialv1.CreateWebhookRequest, missing []string) {
	create := proto.CloneOf(w.given)
	missing = append(dropMissing(&create.Url, create.Headers, nil), dropMissingInSettings(create, nil)...)
	if webhook.IsSecretURL(create.GetUrl()) {
		create.Url, create.SecretUrl, missing = strings.TrimSuffix(create.GetUrl(), webhook.Mask), nil, withURL(missing)
	}
	if len(missing) > 0 {
		create.Status = string(webhook.Paused)
	}
	// Stand-ins for required fields that are at fault let the server go on to the others.
	if w.Faulty["kind"] || w.Faulty["sqs"] || w.Faulty["kafka"] {
		create.Kind, create.Sqs, create.Kafka, create.Url = "", nil, nil, cmp.Or(create.GetUrl(), standInURL)
	}
	if w.Faulty["url"] && webhook.KindOf(create) == webhook.KindHTTP {
		create.Url = standInURL
	}
	if w.Faulty["events"] {
		create.Events = []string{"*"}
	}
	return create, missing
}

func (p *planner) updateWebhook(ctx context.Context, w *wanted) error {
	var update *redialv1.UpdateWebhookRequest
	var missing []string
	res, err := p.preview(ctx, w.Entry, func() *redialv1.PreviewChangeRequest {
		update, missing = w.updateRequest()
		return &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_UpdateWebhook{UpdateWebhook: update}, Secret: w.given.GetSecret()}
	})
	if res == nil {
		return err
	}
	for _, path := range missing {
		p.warn(w.Entry, path, "the file has only the mask, and no value is stored; give the real value")
	}
	p.checkNothingDropped(w, update, res.GetWebhook())
	p.checkNothingDroppedInSettings(w, update, res.GetWebhook())
	if s := res.GetWebhook().GetSignatures(); slices.Contains(res.GetReplaced(), "secret") && (signature.Has(s, signature.GitHub) || signature.Has(s, signature.Shopify)) {
		p.warn(w.Entry, "secret", "a github or shopify header holds one signature, so the old secret stops signing it at once")
	}

	w.Given["status"] = update.Status != nil && (update.GetStatus() == string(webhook.Paused) || w.paused())
	change := w.change(res.GetWebhook())
	reason := w.stored.GetPauseReason()
	if reason != "" && reason != string(webhook.PausedManually) && update.GetStatus() == string(webhook.Paused) {
		// The status stays the same, but the pause becomes deliberate.
		change.Differences = append(change.Differences, Difference{"pause_reason", strconv.Quote(reason), strconv.Quote(string(webhook.PausedManually))})
	}
	for _, path := range res.GetReplaced() {
		if !slices.ContainsFunc(change.Differences, func(d Difference) bool { return d.Field == path }) {
			change.Differences = append(change.Differences, Difference{path, Hidden, Hidden})
		}
	}
	change.write = func(ctx context.Context) error {
		_, err := call(ctx, p.client.Webhooks.UpdateWebhook, update)
		if err == nil && slices.Contains(res.GetReplaced(), "secret") {
			_, err = call(ctx, p.client.Webhooks.RotateWebhookSecret, &redialv1.RotateWebhookSecretRequest{WebhookId: w.stored.GetId(), Secret: w.given.GetSecret()})
		}
		return err
	}
	p.add(w.Entry, w.stored, change)
	return nil
}

func (w *wanted) paused() bool { return w.stored.GetStatus() == string(webhook.Paused) }

// updateRequest returns the request that brings the stored webhook up to date, and the paths
// of the masked values that the request leaves out.
func (w *wanted) updateRequest() (_ *redialv1.UpdateWebhookRequest, missing []string) {
	// The maps are merged with what was read, so the etag keeps an edit made since from being undone.
	update := &redialv1.UpdateWebhookRequest{WebhookId: w.stored.GetId(), Etag: w.stored.GetEtag()}
	mask := overlay(update, w.Entry)
	if w.Given["headers"] {
		update.Headers = mergeMap(w.Entry, "headers", w.given.GetHeaders(), w.stored.GetHeaders(), strings.EqualFold)
	}
	if w.Given["metadata"] {
		update.Metadata = mergeMap(w.Entry, "metadata", w.given.GetMetadata(), w.stored.GetMetadata(), exactly)
	}
	update = proto.CloneOf(update) // It shares its settings with the entry.
	missing = append(dropMissing(update.Url, update.Headers, w.stored), dropMissingInSettings(update, w.stored)...)
	if webhook.IsSecretURL(update.GetUrl()) && !w.stored.GetSecretUrl() {
		update.Url, update.SecretUrl, missing = nil, nil, withURL(missing)
		mask.Paths = slices.DeleteFunc(mask.Paths, func(path string) bool { return path == "url" || path == "secret_url" })
	}
	if len(missing) > 0 && w.paused() && update.GetStatus() != string(webhook.Paused) { // Without its credentials, the webhook is not resumed.
		update.Status, mask.Paths = nil, slices.DeleteFunc(mask.Paths, func(path string) bool { return path == "status" })
	}
	update.UpdateMask = mask
	return update, missing
}

// checkNothingDropped refuses a new URL that would cost credentials which the file does not
// repeat. The server drops those when the host changes.
func (p *planner) checkNothingDropped(w *wanted, update *redialv1.UpdateWebhookRequest, result *redialv1.Webhook) {
	kept := w.stored.GetHeaders()
	if w.Given["headers"] {
		kept = update.GetHeaders()
	}
	for name := range kept {
		if !hasHeader(result, strings.TrimSpace(name)) {
			p.refuse(w.Entry, "url", "a new host is not sent the stored value of the header %q; give its value, or null to remove it", name)
		}
	}
	if strings.Contains(update.GetUrl(), maskedPassword) && !strings.Contains(result.GetUrl(), maskedPassword) {
		p.refuse(w.Entry, "url", "a new host is not sent the stored password; give the real password")
	}
}
