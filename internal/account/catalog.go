package account

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/schema"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// PutEventType adds a type to the catalog or replaces it, and returns it as stored.
func (a *Accounts) PutEventType(ctx context.Context, t webhook.EventType, wanted Precondition) (webhook.EventType, error) {
	t, err := PreviewEventType(t)
	if err != nil {
		return webhook.EventType{}, err
	}
	err = a.DB.Transact(ctx, func(q *store.Queries) error {
		old, err := q.LockEventType(ctx, t.Name)
		if err != nil && !store.NoRows(err) {
			return err
		}
		if err := wanted.check("event type", t.Name, old.Name != "", EventTypeEtag(old.Domain())); err != nil {
			return err
		}
		t.CreatedAt, t.UpdatedAt = old.CreatedAt, old.UpdatedAt
		changed := audit.FieldsOf(t).ChangedSince(audit.FieldsOf(old.Domain()))
		if len(changed) > 0 {
			t.UpdatedAt = a.Now().Truncate(time.Microsecond)
		}
		if old.Name == "" {
			t.CreatedAt = t.UpdatedAt
		}
		written, err := q.PutEventType(ctx, store.PutEventTypeParams{
			Name: t.Name, Description: t.Description, Example: t.Example, Schema: t.Schema, Deprecated: t.Deprecated, Hidden: t.Hidden,
			UpdatedAt: t.UpdatedAt, CreateOnly: wanted.CreateOnly,
		})
		if err != nil {
			return err
		}
		if written == 0 {
			return webhook.Errorf(webhook.ErrExists, "event_type.name: the catalog has this type already")
		}
		return audit.LogEdit(ctx, q, audit.Change{Detail: t.Name, Fields: changed})
	})
	return t, err
}

// PreviewEventType checks a type, and returns it as [Accounts.PutEventType] would store it.
func PreviewEventType(t webhook.EventType) (webhook.EventType, error) {
	example, refusal := webhook.ParseData(t.Example)
	if refusal != nil {
		refusal.Message = "event_type.example" + strings.TrimPrefix(refusal.Message, "data")
		return webhook.EventType{}, refusal
	}
	t.Example = example
	t.Schema = bytes.TrimPrefix(t.Schema, []byte("\uFEFF"))
	if len(bytes.TrimSpace(t.Schema)) == 0 {
		t.Schema = nil
		return t, nil
	}
	compiled, err := schema.Compile(t.Schema)
	if err != nil {
		return webhook.EventType{}, webhook.Invalid("event_type.schema", "%v", err)
	}
	// {} is what a type without an example has, also when it is read and put back with a new schema.
	if string(bytes.TrimSpace(example)) == "{}" {
		return t, nil
	}
	if problem := compiled.Check(webhook.Operator, example); problem != "" {
		return webhook.EventType{}, webhook.Invalid("event_type.example", "does not fit the schema: %s", problem)
	}
	return t, nil
}

// A CatalogFilter says which event types to list, and how much of each.
type CatalogFilter struct {
	Name        string // Empty means any.
	WithHidden  bool
	WithSchemas bool
}

// EventTypes lists the catalog, newest first. It stops early once the examples and schemas
// have passed [webhook.MaxPageBytes].
func (a *Accounts) EventTypes(ctx context.Context, f CatalogFilter, page webhook.Page) ([]webhook.EventType, error) {
	before, err := page.BeforePosition()
	if err != nil {
		return nil, err
	}
	rows, err := a.DB.ListEventTypes(ctx, store.ListEventTypesParams{
		Name: f.Name, WithHidden: f.WithHidden, WithSchemas: f.WithSchemas, Before: before, MaxRows: page.Limit, MaxBytes: webhook.MaxPageBytes,
	})
	return list.Map(rows, func(row store.ListEventTypesRow) webhook.EventType { return store.EventType(row).Domain() }), err
}

// DeleteEventType takes a type out of the catalog.
func (a *Accounts) DeleteEventType(ctx context.Context, name string) error {
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		switch deleted, err := q.DeleteEventType(ctx, name); {
		case err != nil:
			return err
		case deleted == 0:
			return webhook.NotFound("event type", name)
		}
		return audit.Log(ctx, q, audit.Change{Detail: name})
	})
}
