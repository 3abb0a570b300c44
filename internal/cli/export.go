package cli

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/redial-webhooks/redial/internal/cli/apply"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/svix"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type export struct {
	Output    string   `short:"o" placeholder:"FILE" help:"Write to this file, which only you can read if it is new, and not to standard output."`
	Org       []string `sep:"none" placeholder:"ID" help:"Only this organization or Svix application, with its webhooks. Repeat it for more."`
	Secrets   bool     `help:"Include the signing secrets. An export from Svix always has them."`
	FromSvix  *string  `group:"From Svix:" placeholder:"URL" help:"Read the Svix account at this URL, such as https://api.eu.svix.com, and no Redial server."`
	SvixToken string   `group:"From Svix:" env:"SVIX_AUTH_TOKEN" secret:"" placeholder:"TOKEN" help:"An API key of the Svix environment to read."`
	SvixRate  float64  `group:"From Svix:" env:"REDIAL_SVIX_RATE" default:"50" placeholder:"N" help:"The most requests to send Svix in a second. The default is ${default}."`
	remote
}

func (export) Help() string {
	return `Writes a server's defaults, policies, event types, organizations and webhooks as a file for "redial apply":
YAML or, with --json, JSON.

Examples:

	redial export > redial.yaml
	redial export --secrets -o redial.yaml
	SVIX_AUTH_TOKEN=... redial export --from-svix https://api.eu.svix.com -o svix.yaml`
}

func (c *export) Run(ctx context.Context) error {
	from := c.fromServer
	if c.FromSvix != nil {
		from = c.fromSvix
	}
	err := from(ctx)
	if errors.Is(err, webhook.ErrNotFound) {
		return fail(exitNotFound, "--org: %w", err)
	}
	return err
}

func (c *export) fromServer(ctx context.Context) error {
	s, err := c.connect()
	if err != nil {
		return err
	}
	file, err := apply.Export(ctx, s.Client, c.Org, c.Secrets)
	if err != nil {
		return err
	}
	if err := c.write(file); err != nil {
		return err
	}
	if !c.Secrets && len(file.Webhooks) > 0 {
		note("Signing secrets are left out; to move webhooks to another server, add --secrets.")
	}
	return nil
}

func (c *export) fromSvix(ctx context.Context) error {
	switch {
	case strings.TrimSpace(c.SvixToken) == "":
		return fail(exitDenied, "no key for Svix; set SVIX_AUTH_TOKEN to an API key of the environment to read")
	case !(c.SvixRate > 0):
		return fail(exitInvalid, "--svix-rate: must be above 0")
	}
	client, err := svix.NewClient(*c.FromSvix, c.SvixToken, c.SvixRate)
	if err != nil {
		return fail(exitInvalid, "--from-svix: %w", err)
	}
	reading := newMeter("Reading applications")
	account, err := client.Export(ctx, c.Org, func(applications int) { reading.add(1, applications) })
	reading.clear()
	if err != nil {
		return explainSvix(err)
	}
	if err := c.write(&account.File); err != nil {
		return err
	}
	paused := make(map[string]bool)
	for _, gap := range account.Gaps {
		if gap.Paused {
			paused[gap.Subject], gap.Problem = true, "paused: "+gap.Problem
		}
		note("%s: %s", gap.Subject, gap.Problem)
	}
	if len(paused) > 0 {
		note("For the reasons above, the file pauses %s. Mend each, and set its status to active.", count(len(paused), "webhook", "webhooks"))
	}
	note("The file keeps events for Svix's 90 days, and its defaults give every new webhook Svix's body and headers.")
	note("The file holds signing secrets; keep it out of version control.")
	return nil
}

func explainSvix(err error) error {
	switch refusal, ok := errors.AsType[*svix.Error](err); {
	case !ok:
		return err
	case refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden:
		return fail(exitDenied, "%w\nCheck SVIX_AUTH_TOKEN, and that the URL is that of the account's region", err)
	case refusal.Status == http.StatusTooManyRequests:
		return fail(exitRefused, "%w\nTry again with a lower --svix-rate", err)
	case refusal.Status == http.StatusNotFound:
		return fail(exitNotFound, "%w\nCheck that the URL is that of Svix's API, such as https://api.eu.svix.com", err)
	case refusal.Status == 0 || refusal.Status >= http.StatusInternalServerError:
		return failure{exitUnavailable, err}
	}
	return err
}

// write puts out a file once all of it has been read, so that a failed export leaves no part of one.
func (c *export) write(file *manifest.File) error {
	encode := file.YAML
	if c.JSON {
		encode = file.JSON
	}
	text, err := encode()
	if err != nil {
		return err
	}
	if c.Output == "" || c.Output == "-" {
		_, err = os.Stdout.Write(text)
	} else {
		err = os.WriteFile(c.Output, text, 0o600)
	}
	if err == nil {
		note("Exported %s, %s, %s and %s.", count(len(file.Policies), "policy", "policies"), count(len(file.EventTypes), "event type", "event types"),
			count(len(file.Organizations), "organization", "organizations"), count(len(file.Webhooks), "webhook", "webhooks"))
	}
	return err
}
