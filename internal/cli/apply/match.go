package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A wanted is a webhook's entry on its way to being matched with a stored webhook.
type wanted struct {
	*manifest.Entry
	given *redialv1.CreateWebhookRequest // The entry's settings.

	url     string              // Its address as the server would store it, less any password, but with a secret path in full.
	fitting []*redialv1.Webhook // The stored webhooks that have this address.
	stored  *redialv1.Webhook   // The match. Nil means that the webhook is new.
	faulty  bool                // The entry could not be matched, and the fault has been recorded.
}

// A matcher pairs the entries of one organization with its stored webhooks.
type matcher struct {
	*planner
	siblings []*redialv1.Webhook
	matched  map[*redialv1.Webhook]*wanted
}

// match finds the stored webhook of each entry: first by id, then by URL and events, and last,
// for an entry with no id, by URL alone.
func (m *matcher) match(ctx context.Context, entries []*wanted) error {
	m.matchByID(entries)
	byURL := groupBy(m.siblings, func(hook *redialv1.Webhook) string { return withoutPassword(webhook.AddressOf(hook)) })
	anyUnmatched := len(m.matched) < len(m.siblings)
	var named, unnamed []*wanted
	for _, w := range entries {
		if w.stored != nil || w.faulty {
			continue
		}
		w.url = withoutPassword(webhook.AddressOf(w.given))
		// The server's spelling costs a call, and matters only if there is a URL to compare it with.
		if byURL[w.url] == nil && (anyUnmatched || w.ID == "" && len(entries) > 1) {
			if err := m.respell(ctx, w); err != nil {
				return err
			}
		}
		secret, err := m.withSecretURL(ctx, w, byURL[webhook.MaskURL(w.url)])
		if err != nil {
			return err
		}
		w.fitting = slices.Concat(byURL[w.url], secret)
		if w.ID == "" {
			unnamed = append(unnamed, w)
		} else {
			named = append(named, w)
		}
	}
	m.refuseTwins(unnamed)

	for _, w := range slices.Concat(unnamed, named) {
		m.matchOne(w, func(hook *redialv1.Webhook) bool {
			sameEvents := !w.Given["events"] || slices.Equal(eventSet(w.given.GetEvents()), eventSet(hook.GetEvents()))
			return sameEvents && (w.ID == "" || hook.GetExternalId() == "")
		})
	}
	for _, w := range unnamed {
		m.matchOne(w, func(*redialv1.Webhook) bool { return true })
	}
	return nil
}

// respell asks the server how it would store an entry's URL. A URL that the server refuses
// is left as it is, and reported with the entry's other faults.
func (m *matcher) respell(ctx context.Context, w *wanted) error {
	create, _ := w.createRequest()
	bare := &redialv1.CreateWebhookRequest{
		OrganizationId: create.GetOrganizationId(), Events: []string{"*"},
		Kind: create.GetKind(), Url: withoutPassword(w.given.GetUrl()), SecretUrl: new(false), Sqs: create.GetSqs(), Kafka: create.GetKafka(),
	}
	res, err := call(ctx, m.client.Operations.PreviewChange, &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_CreateWebhook{CreateWebhook: bare}})
	if err == nil {
		w.url = withoutPassword(webhook.AddressOf(res.GetWebhook()))
	} else if connect.CodeOf(err) != connect.CodeInvalidArgument {
		return err
	}
	return nil
}

// withSecretURL returns those of the unmatched webhooks whose mask stands for the path and the
// query that an entry gives. Only the server can compare them.
func (m *matcher) withSecretURL(ctx context.Context, w *wanted, masked []*redialv1.Webhook) (found []*redialv1.Webhook, _ error) {
	for _, hook := range masked {
		if m.matched[hook] != nil || webhook.IsSecretURL(w.url) {
			continue
		}
		update := &redialv1.UpdateWebhookRequest{WebhookId: hook.GetId(), Url: &w.url}
		res, err := call(ctx, m.client.Operations.PreviewChange, &redialv1.PreviewChangeRequest{Change: &redialv1.PreviewChangeRequest_UpdateWebhook{UpdateWebhook: update}})
		if err != nil && connect.CodeOf(err) != connect.CodeInvalidArgument {
			return nil, err
		}
		if err == nil && !slices.Contains(res.GetReplaced(), "url") {
			found = append(found, hook)
		}
	}
	return found, nil
}

func (m *matcher) matchByID(entries []*wanted) {
	byID := make(map[string]*redialv1.Webhook)
	for _, hook := range m.siblings {
		byID[cmp.Or(hook.GetExternalId(), hook.GetId())] = hook
	}
	for _, hook := range m.siblings { // The server's id counts before an external id that imitates it.
		byID[hook.GetId()] = hook
	}
	firstLines := make(map[string]int)
	for _, w := range entries {
		hook, elsewhere := cmp.Or(byID[w.ID], byID[w.given.GetExternalId()]), m.stored.webhooks[w.ID]
		switch line, twice := firstLines[w.ID]; {
		case w.ID == "":
		case twice:
			m.reject(w, "id", "%q is also on line %d, in the same organization; give each webhook an id of its own", w.ID, line)
		case m.matched[hook] != nil:
			m.reject(w, "id", "%q is the webhook that line %d describes; keep one of the two entries", w.ID, m.matched[hook].Line)
		case hook == nil && elsewhere != nil:
			m.reject(w, "id", "%s belongs to the organization %q, and a webhook cannot move; give this entry another id", w.ID, elsewhere.GetOrganizationId())
		case hook != nil:
			w.stored, m.matched[hook] = hook, w
			fallthrough
		default:
			firstLines[w.ID] = w.Line
		}
	}
}

// refuseTwins refuses entries with no id that a later run could not tell apart.
func (m *matcher) refuseTwins(unnamed []*wanted) {
	firstLines := make(map[string]int)
	for _, w := range unnamed {
		key := fmt.Sprint(w.url, eventSet(w.given.GetEvents()))
		if line, twice := firstLines[key]; twice && w.url != "" {
			m.reject(w, "url", "line %d has the same organization, URL and events; keep one of the two entries, or give each an id", line)
		} else {
			firstLines[key] = w.Line
		}
	}
}

// matchOne matches an entry with the one unmatched webhook that fits it. It does not guess among several.
func (m *matcher) matchOne(w *wanted, fits func(*redialv1.Webhook) bool) {
	if w.stored != nil || w.faulty {
		return
	}
	candidates := slices.DeleteFunc(slices.Clone(w.fitting), func(hook *redialv1.Webhook) bool { return m.matched[hook] != nil || !fits(hook) })
	if len(candidates) == 1 {
		w.stored, m.matched[candidates[0]] = candidates[0], w
	} else if len(candidates) > 1 {
		m.reject(w, "url", "%d stored webhooks have this URL, such as %s and %s; say which is meant with id", len(candidates), candidates[0].GetId(), candidates[1].GetId())
	}
}

func (m *matcher) reject(w *wanted, path, format string, args ...any) {
	w.faulty = true
	m.refuse(w.Entry, path, format, args...)
}

func eventSet(events []string) []string {
	set := make([]string, len(events))
	for i, event := range events {
		set[i] = strings.TrimSpace(event)
	}
	slices.Sort(set)
	return slices.Compact(set)
}
