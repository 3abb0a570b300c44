package account

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A novelty is a part of a webhook that the nodes of an older release would ignore.
type novelty struct{ field, what string }

func (d *draft) novelties() []novelty {
	var found []novelty
	if d.Kind != webhook.KindHTTP {
		found = append(found, novelty{"kind", "this setting"})
	}
	for field := range d.Settings.ProtoReflect().Range {
		// Metadata is only kept, and older nodes leave its column alone. The expiry comes of tls.
		if field.Name() != "metadata" && field.Name() != "client_certificate_expires_at" {
			found = append(found, novelty{field.TextName(), "this setting"})
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(d.Headers)), httpdest.IsContentType) {
		found = append(found, novelty{"headers", "a custom Content-Type"})
	}
	if slices.ContainsFunc(d.Events, func(s string) bool { return strings.HasSuffix(s, ":*") || strings.HasSuffix(s, "/*") }) {
		found = append(found, novelty{"events", "a subscription that ends in :* or /*"})
	}
	return found
}

// checkNovelties refuses a draft that has gained a novelty while an older node is alive.
// The novelties that the webhook had before do not stand in the way of other edits.
func (d *draft) checkNovelties(ctx context.Context, q *store.Queries, before []novelty) error {
	for _, n := range d.novelties() {
		if !slices.Contains(before, n) {
			return q.CheckNodesUpgraded(ctx, n.field, n.what)
		}
	}
	return nil
}
