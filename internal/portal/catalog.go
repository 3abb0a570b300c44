package portal

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A catalog is the event types that the operator describes, by family.
type catalog []family

// A family is the types that begin with the same word.
type family struct {
	name  string // Empty for the types of one word.
	types []*redialv1.EventType
}

// pattern returns the subscription to a whole family.
func (f family) pattern() string { return f.name + ".*" }

func familyOf(eventType string) string {
	if name, _, ok := strings.Cut(eventType, "."); ok {
		return name
	}
	return ""
}

func (v *visit) catalog(ctx context.Context) (catalog, error) {
	types, err := allPages(func(token string) ([]*redialv1.EventType, string, error) {
		list, err := v.events.ListEventTypes(ctx, &redialv1.ListEventTypesRequest{PageSize: largestPage, PageToken: token})
		return list.GetEventTypes(), list.GetNextPageToken(), err
	})
	slices.SortFunc(types, func(a, b *redialv1.EventType) int {
		return cmp.Or(cmp.Compare(familyOf(a.GetName()), familyOf(b.GetName())), cmp.Compare(a.GetName(), b.GetName()))
	})
	var c catalog
	for _, t := range types {
		if name := familyOf(t.GetName()); len(c) == 0 || c[len(c)-1].name != name {
			c = append(c, family{name: name})
		}
		c[len(c)-1].types = append(c[len(c)-1].types, t)
	}
	return c, err
}

// offers reports whether the form has a box to tick for a subscription.
func (c catalog) offers(subscription string) bool {
	return subscription == "*" || slices.ContainsFunc(c, func(f family) bool {
		return f.pattern() == subscription ||
			slices.ContainsFunc(f.types, func(t *redialv1.EventType) bool { return t.GetName() == subscription })
	})
}

func (v *visit) showCatalog(r *http.Request) (http.Handler, error) {
	types, err := v.catalog(r.Context())
	return page(http.StatusOK, catalogPage(v, types)), err
}
