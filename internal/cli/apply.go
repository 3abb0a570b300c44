package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/redial-webhooks/redial/internal/cli/apply"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/terminal"
)

type applyFile struct {
	File   string `short:"f" required:"" placeholder:"FILE" help:"The YAML or JSON file, or - for standard input."`
	DryRun bool   `help:"Check the file and show the difference, and change nothing."`
	consent
	remote
}

func (applyFile) Help() string {
	return `Creates and updates the defaults, policies, event types, organizations and webhooks in a file.
The whole file is checked first, and what it leaves out is left alone. It needs a configure key.
It asks before a shorter retention deletes history.

	organizations:
	  - id: acme
	webhooks:
	  - id: orders
	    organization_id: acme
	    url: https://acme.example/hooks
	    events: ["order.*"]
	    secret: ${ACME_SECRET}

Examples:

	redial apply -f redial.yaml --dry-run
	redial apply -f redial.yaml`
}

func (c *applyFile) Run(ctx context.Context, s *session) error {
	text, err := c.read()
	if err != nil {
		return err
	}
	file, faults := manifest.Read(text, os.Getenv)
	if file.Len() == 0 && len(faults) == 0 { // More likely a failed step of a pipeline than a wish.
		return fail(exitInvalid, "%s has no entries; give it defaults, policies, event_types, organizations or webhooks", c.name())
	}
	checking := newMeter("Checking")
	plan, err := apply.NewPlan(ctx, s.Client, file, func(entries int) { checking.add(entries, file.Len()) })
	checking.clear()
	if err == nil {
		faults = manifest.SortFaults(append(faults, plan.Faults...))
	}
	switch {
	case len(faults) > 0:
		c.list("", faults)
		return fail(exitInvalid, "%s in %s; nothing was changed", count(len(faults), "fault", "faults"), c.name())
	case err != nil:
		return err
	}
	c.list("warning: ", plan.Warnings)

	if err := c.confirmLosses(ctx, plan); err != nil {
		return err
	}

	report := &applyReport{output: s.output, DryRun: c.DryRun, Unchanged: plan.Unchanged}
	if c.DryRun {
		for _, change := range plan.Changes {
			report.add(change)
		}
		return report.finish()
	}
	writing := newMeter("Applying")
	err = plan.Run(ctx, func(change *apply.Change) {
		writing.clear()
		report.add(change)
		writing.add(1, len(plan.Changes))
	})
	writing.clear()
	if err != nil {
		note("Stopped after %d of %s. Run the command again to make the rest.", report.Created+report.Updated, count(len(plan.Changes), "change", "changes"))
		return err
	}
	return report.finish()
}

// confirmLosses says what history a plan would delete, and asks.
func (c *applyFile) confirmLosses(ctx context.Context, plan *apply.Plan) error {
	var losing int
	for _, change := range plan.Changes {
		if change.Loss != "" {
			note("%s, line %d: %s: %s", c.name(), change.Line, change.Name, change.Loss)
			losing++
		}
	}
	if losing == 0 || c.DryRun {
		return nil
	}
	return c.confirm(ctx, "Shorten the retention of %s?", count(losing, "organization", "organizations"))
}

func (c *applyFile) name() string {
	if c.File == "-" {
		return "standard input"
	}
	return c.File
}

func (c *applyFile) read() ([]byte, error) {
	file, err := open(c.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decode(file), manifest.MaxBytes+1))
	if err != nil {
		return nil, failure{exitInvalid, err}
	}
	if len(text) > manifest.MaxBytes {
		return nil, fail(exitInvalid, "%s is over the limit of 64 MiB; split it into several files", c.name())
	}
	return text, nil
}

func (c *applyFile) list(severity string, faults []manifest.Fault) {
	for _, fault := range faults {
		note("%s, line %d: %s%s", c.name(), fault.Line, severity, fault.Problem)
	}
}

// An applyReport prints each change, and then their totals.
type applyReport struct {
	output
	newSecrets int
	err        error // The first failure to print.

	DryRun    bool `json:"dryRun"`
	Created   int  `json:"created"`
	Updated   int  `json:"updated"`
	Unchanged int  `json:"unchanged"`
}

func (r *applyReport) add(c *apply.Change) {
	sign := "~"
	if c.Action == apply.Create {
		sign = "+"
		r.Created++
	} else {
		r.Updated++
	}
	if c.NewSecret {
		r.newSecrets++
	}
	if r.json {
		r.printJSON(c)
		return
	}
	heading := strings.TrimSpace(fmt.Sprintf("%s %s %s", sign, c.Kind, c.Name)) // The defaults have no name.
	if c.Organization != "" {
		heading += " of " + c.Organization
	}
	if c.WebhookID != "" && c.WebhookID != c.Name {
		heading += " (" + c.WebhookID + ")"
	}
	lines := []string{terminal.Bold(terminal.Escape(heading))}
	if r.DryRun || c.Action == apply.Update {
		for _, d := range c.Differences {
			lines = append(lines, "    "+terminal.Escape(differenceText(d)))
		}
	}
	r.print(strings.Join(lines, "\n"))
}

func differenceText(d apply.Difference) string {
	switch {
	case d.From == "":
		return d.Field + ": " + d.To
	case d.To == "":
		return d.Field + ": removed"
	case d.To == apply.Hidden:
		return d.Field + ": changed " + apply.Hidden
	}
	return d.Field + ": " + d.From + " -> " + d.To
}

func (r *applyReport) finish() error {
	switch {
	case r.json:
		r.printJSON(r)
	case r.DryRun:
		r.print(fmt.Sprintf("%d to create, %d to update, %d unchanged. This was a dry run.", r.Created, r.Updated, r.Unchanged))
	default:
		r.print(fmt.Sprintf("%d created, %d updated, %d unchanged.", r.Created, r.Updated, r.Unchanged))
	}
	if r.newSecrets > 0 {
		note(`The file has no secret for %s, so the server chooses; the portal shows it, as does "redial webhooks secret ID" with a provision key.`, count(r.newSecrets, "new webhook", "new webhooks"))
	}
	return r.err
}

func (r *applyReport) printJSON(value any) {
	line, _ := json.Marshal(value) // Text and numbers always encode.
	r.print(terminal.Escape(string(line)))
}

// print goes on after a failure, since losing the report is no reason to stop half way.
func (r *applyReport) print(line string) {
	if r.err == nil {
		r.err = printLine(line)
	}
}
