package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/reference"
	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/sdk"
)

type eventTypesExport struct {
	Output string `short:"o" placeholder:"FILE" help:"Write to this file, and not to standard output."`
}

func (eventTypesExport) Help() string {
	return `With one of the operator's keys, the document has the hidden types too. The file for customers is
the one in the portal, or the one that an organization's key exports.`
}

func (c *eventTypesExport) Run(ctx context.Context, s *session) error {
	res, err := s.Events.ExportEventCatalog(ctx, &redialv1.ExportEventCatalogRequest{})
	if err != nil {
		return err
	}
	document := terminal.Block("", res.GetDocument())
	if c.Output == "" || c.Output == "-" {
		return printLine(document)
	}
	return os.WriteFile(c.Output, []byte(document+"\n"), 0o600)
}

type eventTypesImport struct {
	File   string `arg:"" help:"An OpenAPI 3 document in JSON or YAML, or - for standard input."`
	DryRun bool   `help:"Check the document and say what would change, but change nothing."`
}

func (eventTypesImport) Help() string {
	return `Makes a type of each entry under "webhooks" or "x-webhooks". If any entry is at fault, nothing is
changed. Types that the document does not name stay as they are.`
}

// An importReport says what an import changes.
type importReport struct {
	DryRun    bool         `json:"dryRun"`
	Changes   []typeChange `json:"changes"`
	Created   int          `json:"created"`
	Updated   int          `json:"updated"`
	Unchanged int          `json:"unchanged"`
}

type typeChange struct {
	Type    string   `json:"type"`
	Fields  []string `json:"fields,omitempty"` // Those that change. There are none for a new type.
	request *redialv1.PutEventTypeRequest
}

func (c typeChange) String() string {
	if len(c.Fields) == 0 {
		return "+ " + c.Type
	}
	return "~ " + c.Type + ": " + strings.Join(c.Fields, ", ")
}

func (c *eventTypesImport) Run(ctx context.Context, s *session) error {
	document, name, err := c.read(ctx, s)
	if err != nil {
		return err
	}
	report, faults, err := planImport(ctx, s, document)
	if err != nil {
		return err
	}
	for _, fault := range faults {
		note("%s: %s", name, fault)
	}
	if len(faults) > 0 {
		return fail(exitInvalid, "%s in %s; nothing was changed", count(len(faults), "fault", "faults"), name)
	}
	report.DryRun = c.DryRun
	for i, change := range report.Changes {
		if !c.DryRun {
			_, err = s.Events.PutEventType(ctx, change.request)
		}
		if err == nil && !s.json {
			err = printLine(terminal.Escape(change.String()))
		}
		if err != nil {
			note("Stopped after %d of %s. Run the command again to make the rest.", i, count(len(report.Changes), "change", "changes"))
			return err
		}
	}
	return report.print(s.output)
}

// read returns the document, and its file's name for messages.
func (c *eventTypesImport) read(ctx context.Context, s *session) (*reference.Document, string, error) {
	text, name, err := readText(c.File, manifest.MaxBytes+1)
	if err != nil {
		return nil, "", err
	}
	if len(text) > manifest.MaxBytes {
		return nil, "", fail(exitInvalid, "%s is over the limit of 64 MiB; split it into several files", name)
	}
	text, faults := manifest.ToJSON(text)
	for _, fault := range faults {
		note("%s, line %d: %s", name, fault.Line, fault.Problem)
	}
	if len(faults) > 0 {
		return nil, "", fail(exitInvalid, "%s in %s; nothing was changed", count(len(faults), "fault", "faults"), name)
	}
	res, err := s.Organizations.GetDefaults(ctx, &redialv1.GetDefaultsRequest{})
	if err != nil {
		return nil, "", err
	}
	document, err := reference.Import(text, res.GetDefaults().GetBodyFormat() == "data")
	if err != nil {
		return nil, "", fail(exitInvalid, "%s: %w", name, err)
	}
	return document, name, nil
}

// planImport compares a document with the catalog, and has the server check each change.
func planImport(ctx context.Context, s *session, document *reference.Document) (report importReport, faults []error, err error) {
	stored := make(map[string]*redialv1.EventType)
	for t, err := range s.AllEventTypes(ctx, &redialv1.ListEventTypesRequest{PageSize: 1000}) {
		if err != nil {
			return report, nil, err
		}
		stored[t.GetName()] = t
	}
	faults, report.Changes = document.Faults, []typeChange{}
	for _, t := range document.Types {
		change, old := typeChange{Type: t.GetName()}, stored[t.GetName()]
		if old != nil {
			t, change.Fields = document.Update(old, t)
		}
		switch {
		case old == nil:
			report.Created++
		case len(change.Fields) > 0:
			report.Updated++
		default:
			report.Unchanged++
			continue
		}
		change.request = &redialv1.PutEventTypeRequest{EventType: t}
		report.Changes = append(report.Changes, change)
		preview := &redialv1.PreviewChangeRequest_PutEventType{PutEventType: change.request}
		_, err := s.Operations.PreviewChange(ctx, &redialv1.PreviewChangeRequest{Change: preview})
		refusal, refused := errors.AsType[*sdk.Error](err)
		switch {
		case refused && (refusal.Code == connect.CodeInvalidArgument || refusal.Code == connect.CodeResourceExhausted):
			problem := inOwnTerms.Replace(refusal.Message)
			faults = append(faults, fmt.Errorf("%.255s: %s", t.GetName(), withoutRequestPath.Replace(problem)))
		case err != nil:
			return report, nil, err
		}
	}
	return report, faults, nil
}

var withoutRequestPath = strings.NewReplacer("put_event_type.event_type.", "", "event_type.", "")

func (r importReport) print(o output) error {
	if o.json {
		return json.NewEncoder(os.Stdout).Encode(r)
	}
	format := "%d created, %d updated, %d unchanged."
	if r.DryRun {
		format = "%d to create, %d to update, %d unchanged. Nothing was changed."
	}
	return printLine(fmt.Sprintf(format, r.Created, r.Updated, r.Unchanged))
}
