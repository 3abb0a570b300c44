package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"weak"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// largeBodies lets the attempts of a large event share one body, for as long as any of them
// holds it. With a copy for each, 1 MiB for 1,000 webhooks would take gigabytes. Only
// [Engine.loadAll] uses it, which runs once at a time.
type largeBodies map[bodyKey]weak.Pointer[[]byte]

type bodyKey struct {
	eventID string
	format  webhook.BodyFormat
}

// fill gives a body to each load that needs one and came without its event's data.
func (b largeBodies) fill(ctx context.Context, q *store.Queries, loads []*load) error {
	missing := make(map[string][]*load)
	for _, l := range loads {
		if l.target != nil && l.Delivery.Stage == store.Admitted && l.Data == nil && !b.share(l) {
			missing[l.Delivery.EventID] = append(missing[l.Delivery.EventID], l)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	rows, err := q.ListEventData(ctx, slices.Collect(maps.Keys(missing)))
	if err != nil {
		return err
	}
	if len(rows) < len(missing) {
		return errors.New("an event was erased while its delivery was loaded")
	}
	maps.DeleteFunc(b, func(_ bodyKey, body weak.Pointer[[]byte]) bool { return body.Value() == nil })
	for _, row := range rows {
		for _, l := range missing[row.ID] {
			if !b.share(l) {
				event := l.event()
				event.Data = row.Data
				l.largeBody = new(event.Body(l.target.BodyFormat))
				b[l.bodyKey()] = weak.Make(l.largeBody)
			}
		}
	}
	return nil
}

// share gives a load the body that another holds, and reports whether there is one.
func (b largeBodies) share(l *load) bool {
	l.largeBody = b[l.bodyKey()].Value()
	return l.largeBody != nil
}

func (l *load) bodyKey() bodyKey { return bodyKey{l.Delivery.EventID, l.target.BodyFormat} }

// body returns what the delivery's attempt sends.
func (l *load) body() []byte {
	if l.largeBody != nil {
		return *l.largeBody
	}
	return l.event().Body(l.target.BodyFormat)
}
