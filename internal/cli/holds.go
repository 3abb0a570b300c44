package cli

import (
	"cmp"
	"context"
	"fmt"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

type hold struct {
	Org    string `short:"o" aliases:"organization" placeholder:"ID" help:"Hold only this organization's sending."`
	Reason string `placeholder:"TEXT" help:"A note for the next engineer. Customers do not see it."`
	DryRun bool   `help:"Only count."`
	consent
	remote
}

func (hold) Help() string {
	return `It counts the webhooks, and asks. Within a second no node starts another attempt. Events are still accepted, and wait until "redial release".

Examples:

	redial hold --reason 'bad deploy of billing' --yes
	redial hold --org acme`
}

func (c *hold) Run(ctx context.Context, s *session) error {
	req := &redialv1.HoldSendingRequest{OrganizationId: c.Org, Reason: c.Reason, DryRun: true}
	res, err := s.Operations.HoldSending(ctx, req)
	if err != nil {
		return err
	}
	found := fmt.Sprintf("%s to hold, with %s pending.", webhookCount(res.GetWebhookCount()), deliveryCount(res.GetPending()))
	if res.GetHold() != nil {
		found = holdText(res.GetHold()) + " " + found
	}
	if c.DryRun {
		return s.tell(res, "%s", found)
	}
	note("%s", found)
	if err := c.confirm(ctx, "Hold %s?", sendingOf(c.Org)); err != nil {
		return err
	}
	req.DryRun = false
	if res, err = s.Operations.HoldSending(ctx, req); err != nil {
		return err
	}
	if n := res.GetInFlight(); n > 0 {
		note("Up to %s still in flight.", count(n, "attempt is", "attempts are"))
	}
	return s.tell(res, "Holding %s. To go on: %s", sendingOf(c.Org), inOrganization("redial release", c.Org))
}

type release struct {
	Org    string `short:"o" aliases:"organization" placeholder:"ID" help:"Release this organization's own hold, and not the hold on all."`
	DryRun bool   `help:"Only count."`
	consent
	remote
}

func (release) Help() string {
	return `It counts what is waiting, and asks. It releases one hold, and leaves the others in place. Each receiver then gets a few requests at once, and more as it keeps up.

Examples:

	redial release
	redial release --org acme`
}

func (c *release) Run(ctx context.Context, s *session) error {
	req := &redialv1.ReleaseSendingRequest{OrganizationId: c.Org, DryRun: true}
	res, err := s.Operations.ReleaseSending(ctx, req)
	if err != nil {
		return err
	}
	if n := res.GetRemainingHolds(); n > 0 {
		defer note("%s in place; see: %s", count(n, "other hold stays", "other holds stay"), inOrganization("redial holds", c.Org))
	}
	switch {
	case res.GetHold() == nil:
		return s.tell(res, "There is no hold on %s to release.", sendingOf(c.Org))
	case c.DryRun:
		return s.tell(res, "A release would free %s.", effectText(res))
	}
	note("%s A release frees %s.", holdText(res.GetHold()), effectText(res))
	if err := c.confirm(ctx, "Release it?"); err != nil {
		return err
	}
	req.DryRun = false
	if res, err = s.Operations.ReleaseSending(ctx, req); err != nil {
		return err
	}
	return s.tell(res, "Released the hold on %s. That frees %s.", sendingOf(c.Org), effectText(res))
}

func effectText(res *redialv1.ReleaseSendingResponse) string {
	return fmt.Sprintf("%s, with %s pending", webhookCount(res.GetWebhookCount()), deliveryCount(res.GetPending()))
}

var holdColumns = []column[*redialv1.Hold]{
	{"ORGANIZATION", func(h *redialv1.Hold) string { return cmp.Or(h.GetOrganizationId(), "(all)") }},
	{"SINCE", func(h *redialv1.Hold) string { return timeText(h.GetCreatedAt()) }},
	{"REASON", (*redialv1.Hold).GetReason},
}

type holds struct {
	organizationFilter
	paging
	remote
}

func (holds) Help() string {
	return `With --org it lists the holds over that organization: its own, and the one on all.

Example:

	redial holds`
}

func (c *holds) Run(ctx context.Context, s *session) error {
	rows := s.AllHolds(ctx, &redialv1.ListHoldsRequest{OrganizationId: c.Org, PageSize: c.pageSize()})
	return list(s.output, c.paging, holdColumns, rows, "Nothing is held.")
}

// tellOfHolds heads a report with the first few holds. With --json they are only a note.
func (f organizationFilter) tellOfHolds(ctx context.Context, s *session) error {
	res, err := s.Operations.ListHolds(ctx, &redialv1.ListHoldsRequest{OrganizationId: f.Org, PageSize: 10})
	if err != nil {
		return fmt.Errorf("list the holds: %w", err)
	}
	for _, h := range res.GetHolds() {
		if s.json {
			note("%s", holdText(h))
		} else if err := s.tell(h, "%s", holdText(h)); err != nil {
			return err
		}
	}
	if res.GetNextPageToken() != "" {
		note("There are more holds; \"redial holds\" lists them.")
	}
	return nil
}

// noteWait says why a delivery or a replay, which id names, may keep its command waiting for long.
func noteWait(ctx context.Context, s *session, webhookID, id string) {
	res, _ := s.Webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: webhookID}) // Its failure costs only the note.
	switch hook := res.GetWebhook(); {
	case hook.GetHeldSince() != nil:
		note("Sending has been held since %s, so %s waits for a release. Ctrl-C leaves it queued.", timeText(hook.GetHeldSince()), id)
	case hook.GetKind() == "pull":
		note("Waiting for a consumer to pull %s. Ctrl-C leaves it queued.", id)
	}
}

func holdText(h *redialv1.Hold) string {
	text := fmt.Sprintf("A hold is on %s since %s", sendingOf(h.GetOrganizationId()), timeText(h.GetCreatedAt()))
	if h.GetReason() != "" {
		text += " (" + h.GetReason() + ")"
	}
	return text + "."
}

func sendingOf(organizationID string) string {
	if organizationID == "" {
		return "all sending"
	}
	return "the sending of " + organizationID
}

// inOrganization returns a command to type, with --org if an organization is named.
func inOrganization(command, organizationID string) string {
	if organizationID == "" {
		return command
	}
	return command + " " + shellFlag("org", organizationID)
}

func webhookCount(n int32) string { return count(n, "webhook", "webhooks") }
