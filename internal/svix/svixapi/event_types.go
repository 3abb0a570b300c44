package svixapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
)

// schemaVersion is the version under which a type's one schema is shown.
const schemaVersion = "1"

func packEventType(t *redialv1.EventType) wire.EventType {
	out := wire.EventType{
		Name: t.GetName(), Description: t.GetDescription(), Archived: t.GetHidden(), Deprecated: t.GetDeprecated(),
		CreatedAt: t.GetCreatedAt().AsTime(), UpdatedAt: t.GetUpdatedAt().AsTime(),
	}
	if t.GetSchema() != "" {
		out.Schemas = map[string]json.RawMessage{schemaVersion: json.RawMessage(t.GetSchema())}
	}
	return out
}

func (r *request) findEventType(ctx context.Context, name string) (*redialv1.EventType, error) {
	res, err := r.redial.Events.ListEventTypes(ctx, &redialv1.ListEventTypesRequest{Name: name, PageSize: 1})
	if err != nil {
		return nil, err
	}
	if name == "" || len(res.GetEventTypes()) == 0 {
		return nil, notFound("event type", name)
	}
	return res.GetEventTypes()[0], nil
}

func (r *request) getEventType(ctx context.Context) (answer, error) {
	t, err := r.findEventType(ctx, r.http.PathValue("type"))
	return answer{http.StatusOK, packEventType(t)}, err
}

// listEventTypes reads the catalog without its schemas, since Svix lists by name and Redial does not.
func (r *request) listEventTypes(ctx context.Context) (answer, error) {
	all := r.redial.AllEventTypes(ctx, &redialv1.ListEventTypesRequest{WithoutSchemas: true, PageSize: web.LargestPage})
	types := where(all, func(t *redialv1.EventType) bool {
		t.Example = "" // The list shows none, and it would take room in each batch.
		return !t.GetHidden() || r.includeArchived
	})
	c, key := r.cursor(true), (*redialv1.EventType).GetName
	return paginate(r, c, inOrder(r, c, types, key), key, func(t *redialv1.EventType) (_ any, err error) {
		if r.withContent != nil && *r.withContent {
			t, err = r.findEventType(ctx, t.GetName())
		}
		return packEventType(t), err
	})
}

// readEventType decodes the body over t.
func (r *request) readEventType(t *redialv1.EventType, required ...string) error {
	var schemas rawJSON
	noFlags := unsupported{why: "every customer sees the same catalog; archive a type to hide it"}
	given, err := r.read(fields{
		"name": &t.Name, "description": &t.Description, "archived": &t.Hidden, "deprecated": &t.Deprecated, "schemas": &schemas,
		"featureFlag": noFlags, "featureFlags": noFlags, "groupName": unsupported{why: "the catalog has no groups"},
	}, required...)
	if err != nil || !given["schemas"] {
		return err
	}
	if schemas != "" && schemas[0] != '{' {
		return invalid("must be an object of schemas, by version", "body", "schemas")
	}
	t.Schema = ""
	for _, schema := range gjson.Parse(string(schemas)).ForEach {
		if t.GetSchema() != "" {
			return invalid("has several versions, and Redial keeps one schema for a type; give the newest", "body", "schemas")
		}
		t.Schema = schema.Raw
	}
	return nil
}

// putEventType replaces the old entry, or creates one if old is nil.
func (r *request) putEventType(ctx context.Context, t, old *redialv1.EventType, status int) (answer, error) {
	// An example that was given through Redial's own API lasts until the schema changes.
	t.Example = packEventType(t).Example()
	if t.GetSchema() == old.GetSchema() {
		t.Example = cmp.Or(old.GetExample(), t.GetExample())
	}
	res, err := r.redial.Events.PutEventType(ctx, &redialv1.PutEventTypeRequest{
		EventType: t, Etag: old.GetEtag(), CreateOnly: old == nil && r.http.Method == http.MethodPost,
	})
	return answer{status, packEventType(res.GetEventType())}, err
}

func (r *request) createEventType(ctx context.Context) (answer, error) {
	t := new(redialv1.EventType)
	if err := r.readEventType(t, "name", "description"); err != nil {
		return answer{}, err
	}
	old, err := r.findEventType(ctx, t.GetName())
	if err != nil && !web.IsGone(err) {
		return answer{}, err
	}
	same := t.GetDescription() == old.GetDescription() && t.GetSchema() == old.GetSchema() &&
		t.GetDeprecated() == old.GetDeprecated() && t.GetHidden() == old.GetHidden()
	repeats := same && (r.hasOwnKey() || r.isRetry())
	if old != nil && !old.GetHidden() && !repeats { // Creating an archived type brings it back.
		return answer{}, conflict("name: the event type %q already exists", t.GetName())
	}
	return r.putEventType(ctx, t, old, http.StatusCreated)
}

func (r *request) updateEventType(ctx context.Context) (answer, error) {
	name, status := r.http.PathValue("type"), http.StatusOK
	old, err := r.findEventType(ctx, name)
	if web.IsGone(err) && !r.patches() {
		status = http.StatusCreated
	} else if err != nil {
		return answer{}, err
	}
	t, required := &redialv1.EventType{Name: name}, []string{"description"}
	if r.patches() {
		t.Description, t.Schema, t.Deprecated, t.Hidden, required = old.GetDescription(), old.GetSchema(), old.GetDeprecated(), old.GetHidden(), nil
	}
	if err := r.readEventType(t, required...); err != nil {
		return answer{}, err
	}
	if t.GetName() != name {
		return answer{}, invalid("cannot be changed", "body", "name")
	}
	return r.putEventType(ctx, t, old, status)
}

// deleteEventType only archives, as Svix does, unless it is told to expunge.
func (r *request) deleteEventType(ctx context.Context) (answer, error) {
	t, err := r.findEventType(ctx, r.http.PathValue("type"))
	if err != nil {
		return answer{}, err
	}
	if r.expunged {
		_, err = r.redial.Events.DeleteEventType(ctx, &redialv1.DeleteEventTypeRequest{Name: t.GetName()})
		return noContent, err
	}
	t.Hidden = true
	_, err = r.redial.Events.PutEventType(ctx, &redialv1.PutEventTypeRequest{EventType: t, Etag: t.GetEtag()})
	return noContent, err
}

// generateExample answers as Svix's open server does, which lists the operation and does not have it.
func (r *request) generateExample(context.Context) (answer, error) {
	return answer{}, failf(http.StatusNotImplemented, "not_implemented", "generate-example: Redial does not make examples; put one in the schema's examples")
}
