// Package apply makes a server's settings match a configuration file, and exports them as one.
// It is a client of the API.
//
// [NewPlan] reads what the server has, and asks the server what each entry would store. Only
// the server knows how it normalizes a value and what a masked value holds, so none of its
// rules is repeated here. [Plan.Run] then makes the calls. The way back is [Export].
package apply

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/sdk"
)

// concurrentCalls hides the round trips to a distant server, and leaves the server's
// connections to its database free for other callers.
const concurrentCalls = 16

// A Plan holds the calls that would make a server match a file.
type Plan struct {
	// Changes has one item for each entry that differs from what is stored, in the order of writing.
	Changes   []*Change
	Unchanged int
	// Warnings do not stop a run. Each names a masked value that the server does not have.
	Warnings []manifest.Fault
	// Faults must be mended in the file. A plan that has any must not be run.
	Faults []manifest.Fault

	enforces bool // The file's defaults leave validation at enforce.
}

// The actions of a [Change].
const (
	Create = "create"
	Update = "update"
)

// A Change creates or updates what one entry describes.
type Change struct {
	Action       string       `json:"action"` // [Create] or [Update].
	Kind         string       `json:"kind"`   // "policy", "defaults", "event type", "organization" or "webhook".
	Name         string       `json:"name"`   // For a webhook, its id in the file or else its URL.
	Organization string       `json:"organizationId,omitempty"`
	WebhookID    string       `json:"webhookId,omitempty"` // A new webhook has none until it is created.
	NewSecret    bool         `json:"newSecret,omitempty"` // The server chooses the new webhook's secret.
	Line         int          `json:"line"`
	Differences  []Difference `json:"differences"`
	Loss         string       `json:"loss,omitempty"` // What history a shorter retention deletes, in words.

	write func(context.Context) error
}

// A planner works out a plan. Its methods may run side by side, on different entries.
type planner struct {
	client *sdk.Client
	stored *state
	// The policies and organizations that will exist once the file's own are created.
	policies, organizations map[string]bool
	// The [chosen] defaults, as they will be once the file's own are stored.
	defaults *redialv1.Defaults

	mu   sync.Mutex
	plan Plan
}

// NewPlan compares a file with a server, and changes nothing there. As it goes, it calls
// checked with a number of entries, from several goroutines. It may change the entries.
func NewPlan(ctx context.Context, client *sdk.Client, file *manifest.File, checked func(entries int)) (*Plan, error) {
	stored, err := load(ctx, client)
	if err != nil {
		return nil, err
	}
	p := &planner{client: client, stored: stored, defaults: chosen(stored.defaults)}
	p.policies = namesOf(stored.policies, p.checkUnique(file.Policies, "name"))
	p.organizations = namesOf(stored.organizations, p.checkUnique(file.Organizations, "organization_id"))
	p.checkUnique(file.EventTypes, "name")
	p.checkOrganizationIDs(file.Organizations)
	if file.Defaults != nil {
		if err := p.planDefaults(ctx, file.Defaults); err != nil {
			return nil, err
		}
		checked(1)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentCalls)
	planEach := func(entries []*manifest.Entry, plan func(context.Context, *manifest.Entry) error) {
		for _, e := range entries {
			group.Go(func() error {
				defer checked(1)
				return plan(ctx, e)
			})
		}
	}
	planEach(file.Policies, p.policy)
	planEach(file.EventTypes, p.eventType)
	planEach(file.Organizations, p.organization)
	for organization, entries := range groupBy(file.Webhooks, func(e *manifest.Entry) string { return textOf(e.Settings, "organization_id") }) {
		group.Go(func() error {
			defer checked(len(entries))
			return p.webhooks(ctx, organization, entries)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(p.plan.Changes, p.plan.inWritingOrder)
	p.plan.Warnings, p.plan.Faults = manifest.SortFaults(p.plan.Warnings), manifest.SortFaults(p.plan.Faults)
	return &p.plan, nil
}

// checkUnique finds the entries that repeat the value of a field, and returns the values.
func (p *planner) checkUnique(entries []*manifest.Entry, field protoreflect.Name) (firstLines map[string]int) {
	firstLines = make(map[string]int)
	for _, e := range entries {
		name := textOf(e.Settings, field)
		if line, twice := firstLines[name]; !twice {
			firstLines[name] = e.Line
		} else if name != "" {
			p.refuse(e, string(field), "%q is also on line %d; keep one of the two entries", name, line)
		}
	}
	return firstLines
}

func namesOf[Stored any](stored map[string]Stored, inFile map[string]int) map[string]bool {
	names := make(map[string]bool)
	for name := range stored {
		names[name] = true
	}
	for name := range inFile {
		names[name] = true
	}
	return names
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := make(map[string][]T)
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func (p *planner) refuse(e *manifest.Entry, path, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan.Faults = append(p.plan.Faults, e.Faultf(path, format, args...))
}

func (p *planner) warn(e *manifest.Entry, path, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan.Warnings = append(p.plan.Warnings, e.Faultf(path, "%s", text))
}

// add records what is to be done for an entry, given what is stored for it, if anything.
func (p *planner) add(e *manifest.Entry, stored proto.Message, c *Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.Line, c.Action = e.Line, Update
	if !stored.ProtoReflect().IsValid() {
		c.Action = Create
	} else if len(c.Differences) == 0 {
		p.plan.Unchanged++
		return
	}
	p.plan.Changes = append(p.plan.Changes, c)
}

// preview asks the server what an entry would store. If the entry is at fault, preview
// records the faults and returns nil.
//
// The server names one fault at a time. So that the user hears of them all at once, preview
// sets the faulty field aside, has the request built again, and asks again.
func (p *planner) preview(ctx context.Context, e *manifest.Entry, request func() *redialv1.PreviewChangeRequest) (*redialv1.PreviewChangeResponse, error) {
	for {
		res, err := call(ctx, p.client.Operations.PreviewChange, request())
		refusal, _ := errors.AsType[*sdk.Error](err)
		switch {
		case err == nil && len(e.Faulty) > 0:
			return nil, nil
		case err == nil:
			return res, nil
		case connect.CodeOf(err) != connect.CodeInvalidArgument && connect.CodeOf(err) != connect.CodeFailedPrecondition:
			return nil, err
		}
		path, problem := locate(e, refusal.Message)
		field := manifest.FieldOf(path)
		// A complaint about a field that is absent may only come of setting another aside.
		if e.Given[field] || len(e.Faulty) == 0 {
			p.refuse(e, path, "%s", problem)
		}
		if !e.Given[field] {
			return nil, nil
		}
		e.SetAside(field)
		if field == "signatures" { // The signatures decide which forms of secret are valid.
			e.SetAside("secret")
		}
	}
}

// locate splits a message of the API, such as "create_webhook.events[1]: must be …", into the
// path within the entry and the problem. The path is empty if the message names no field.
func locate(e *manifest.Entry, message string) (path, problem string) {
	message = strings.TrimPrefix(message, "validation error: ")
	path, problem, ok := strings.Cut(message, ": ")
	if !ok || strings.Contains(path, " ") {
		return "", message
	}
	for _, wrapper := range []string{"put_policy.", "update_defaults.", "put_event_type.", "create_organization.", "update_organization.", "create_webhook.", "update_webhook.", "event_type."} {
		path = strings.TrimPrefix(path, wrapper)
	}
	if _, isPolicy := e.Settings.(*redialv1.Policy); isPolicy {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "policy"), ".")
	}
	return path, problem
}
