package cli

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

var backlogColumns = []column[*redialv1.Backlog]{
	{"ORGANIZATION", (*redialv1.Backlog).GetOrganizationId},
	{"WEBHOOK", (*redialv1.Backlog).GetWebhookId},
	{"PENDING", func(b *redialv1.Backlog) string { return fmt.Sprint(b.GetPending()) }},
	{"BEHIND BY", func(b *redialv1.Backlog) string {
		if b.GetOldestDueAt() == nil {
			return ""
		}
		return durationText(durationpb.New(max(time.Since(b.GetOldestDueAt().AsTime()), 0).Round(time.Second)))
	}},
	{"LIMITED BY", (*redialv1.Backlog).GetLimitedBy},
	{"LAST FAILURE", func(b *redialv1.Backlog) string {
		if code := b.GetLastStatusCode(); code != 0 {
			return fmt.Sprint(b.GetLastFailure(), " ", code)
		}
		return b.GetLastFailure()
	}},
}

type status struct {
	organizationFilter
	paging
	remote
}

func (status) Help() string {
	return `It lists the webhooks with pending deliveries, worst first. A webhook is limited by its window (as many requests are in flight as it may have), its rate, its ordering, a pause, or a consumer that has not pulled. A webhook that is limited by nothing is waiting for answers or for the time of a retry.

Example:

	redial status --limit 10`
}

func (c *status) Run(ctx context.Context, s *session) error {
	rows := s.AllBacklogs(ctx, &redialv1.ListBacklogsRequest{OrganizationId: c.Org, PageSize: c.pageSize()})
	if err := list(s.output, c.paging, backlogColumns, rows, "No webhook is behind."); err != nil {
		return err
	}
	return c.notePaused(ctx, s)
}

// notePaused points out the webhooks that miss events with no backlog to show for it.
func (f organizationFilter) notePaused(ctx context.Context, s *session) error {
	var paused int
	for _, err := range s.AllWebhooks(ctx, &redialv1.ListWebhooksRequest{OrganizationId: f.Org, Status: "paused", PageSize: maxPageSize}) {
		if err != nil {
			return fmt.Errorf("count the paused webhooks: %w", err)
		}
		paused++
	}
	if paused == 0 {
		return nil
	}
	listing := "redial webhooks list --status paused"
	if f.Org != "" {
		listing += " " + shellFlag("org", f.Org)
	}
	note("%s paused. Events published during a pause are not queued, and \"redial retry\" does not send them. To recover them:", count(paused, "webhook is", "webhooks are"))
	note("  %s", listing)
	note("  redial recover whk_…")
	return nil
}

type retry struct {
	window
	organizationFilter
	Reason string `aliases:"failure-reason" predictor:"failure-reason" placeholder:"REASON" help:"Only failures of this kind: http_status, connect_timeout, response_timeout, dns, connection, tls, blocked_address, authentication, transform, destination, consumer or lease_expired."`
	DryRun bool   `help:"Only count."`
	consent
	remote
}

func (retry) Help() string {
	return `It counts the unacknowledged deliveries with a failed attempt in the window, and asks. Those that wait for a retry then become due, and those that have failed get one more attempt. It spends no quota, and passes over paused webhooks.

Example:

	redial retry --since 02:10 --until 02:45 --reason dns`
}

func (c *retry) Run(ctx context.Context, s *session) error {
	if c.Since == nil {
		return fail(exitInvalid, "say when the outage began, as in --since 2h")
	}
	if err := c.send(ctx, s); err != nil {
		return err
	}
	return c.notePaused(ctx, s)
}

func (c *retry) send(ctx context.Context, s *session) error {
	c.close()
	req := &redialv1.RetryDeliveriesRequest{Since: c.Since.start(), Until: c.Until.end(), OrganizationId: c.Org, FailureReason: c.Reason, DryRun: true}
	res, err := s.Operations.RetryDeliveries(ctx, req)
	if err != nil {
		return err
	}
	found := deliveryCount(res.GetCount()) + " to retry."
	if c.DryRun || res.GetCount() == 0 {
		return s.tell(res, "%s", found)
	}
	note("%s", found)
	if err := c.confirm(ctx, "Retry now?"); err != nil {
		return err
	}
	req.DryRun = false
	if res, err = s.Operations.RetryDeliveries(ctx, req); err != nil {
		return err
	}
	return s.tell(res, "Retrying %s.", deliveryCount(res.GetCount()))
}

type withdraw struct {
	Events []string `arg:"" optional:"" help:"The events' ids, evt_…."`
	Type   string   `placeholder:"TYPE" help:"Instead, the events of exactly this type that were published in the window."`
	window
	organizationFilter
	DryRun bool `help:"Only count."`
	consent
	remote
}

func (withdraw) Help() string {
	return `It counts the events, and asks. Their pending deliveries are then cancelled, and no replay or resend ever sends them.

Examples:

	redial withdraw --type invoice.paid --since 14:05 --until 14:20
	redial withdraw evt_… evt_…`
}

func (c *withdraw) Run(ctx context.Context, s *session) error {
	byID, byType := len(c.Events) > 0, c.Type != "" && c.Since != nil
	if !byID && !byType {
		return fail(exitInvalid, "give the events' ids, or --type with --since")
	}
	if byType {
		c.close()
	}
	req := &redialv1.WithdrawEventsRequest{
		EventIds: tidy(c.Events), Type: c.Type, Since: c.Since.start(), Until: c.Until.end(), OrganizationId: c.Org, DryRun: true,
	}
	res, err := s.Operations.WithdrawEvents(ctx, req)
	if err != nil {
		return err
	}
	found := eventCount(res.GetCount()) + " to withdraw." + reachedText(res)
	if c.DryRun || res.GetCount() == 0 {
		return s.tell(res, "%s", found)
	}
	note("%s", found)
	if err := c.confirm(ctx, "Withdraw for good?"); err != nil {
		return err
	}
	req.DryRun = false
	if res, err = s.Operations.WithdrawEvents(ctx, req); err != nil {
		return err
	}
	return s.tell(res, "Withdrew %s.%s", eventCount(res.GetCount()), reachedText(res))
}

// reachedText tells of the events that a withdrawal comes too late for, at some webhooks.
func reachedText(res *redialv1.WithdrawEventsResponse) string {
	if res.GetAlreadyDelivered() == 0 {
		return ""
	}
	return fmt.Sprintf(" %s already reached at least one webhook; withdrawing stops any deliveries that remain.", count(res.GetAlreadyDelivered(), "has", "have"))
}
