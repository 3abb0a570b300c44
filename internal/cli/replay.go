package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type replay struct {
	webhookArg
	window
	IncludeMissed bool `help:"Add the events that were never attempted, such as those of a pause."`
	DryRun        bool `help:"Only count."`
	NoWait        bool `help:"Start one replay, and do not watch it."`
	consent
	remote
}

func (replay) Help() string {
	return `It counts the unacknowledged events that had a failed attempt in the window, by default the last 24 hours, asks, and gives each one attempt. One replay covers the oldest 10,000; past that it offers another. After an outage or a pause, "redial recover" needs no window.

Examples:

	redial replay whk_… --since 2h
	redial replay whk_… --since "2026-12-25 14:00" --include-missed --yes`
}

func (c *replay) Run(ctx context.Context, s *session) error {
	req := &redialv1.PreviewWebhookReplayRequest{WebhookId: c.Webhook, Since: c.Since.start(), Until: c.Until.end(), IncludeMissed: c.IncludeMissed}
	var failed int32
	for question := "Replay %s?"; req != nil; question = "Go on with the next %s?" {
		preview, err := s.Webhooks.PreviewWebhookReplay(ctx, req)
		if err != nil {
			return err
		}
		onlyCount := c.DryRun || preview.GetCount() == 0
		if onlyCount {
			err = s.tell(preview, "%s", previewText(req, preview))
		} else {
			note("%s", previewText(req, preview))
		}
		if err := cmp.Or(err, noteMissed(ctx, s, req, preview)); err != nil {
			return err
		}
		if onlyCount {
			break
		}
		if preview.GetPaused() { // The server would accept the replay, spend quota and send nothing.
			return fail(exitRefused, "the webhook is paused; first run \"redial webhooks resume %s\", or resume it and send all that it is owed with: redial recover %[1]s", c.Webhook)
		}
		if err := c.confirm(ctx, question, eventCount(preview.GetCount())); err != nil {
			return err
		}
		r, err := c.send(ctx, s, req, preview.GetCount())
		if err != nil || c.NoWait {
			return err
		}
		failed += r.GetFailed()
		req = rest(r)
	}
	return failedAgain(c.Webhook, failed)
}

func previewText(req *redialv1.PreviewWebhookReplayRequest, p *redialv1.PreviewWebhookReplayResponse) string {
	text := eventCount(p.GetCount()) + " to replay"
	if req.GetSince() == nil {
		text += " from the last 24 hours"
	} else if req.GetSince().AsTime().Before(p.GetOldestAvailable().AsTime()) {
		text += "; nothing from before " + timeText(p.GetOldestAvailable()) + " is kept"
	}
	if p.GetTruncated() {
		text += ". The window holds more, which take another replay"
	}
	return fmt.Sprintf("%s. %s left today.", text, count(p.GetQuotaRemaining(), "replay", "replays"))
}

// noteMissed says what --include-missed would add to a preview.
func noteMissed(ctx context.Context, s *session, req *redialv1.PreviewWebhookReplayRequest, p *redialv1.PreviewWebhookReplayResponse) error {
	if req.GetIncludeMissed() || p.GetTruncated() { // Two counts at the limit cannot be compared.
		return nil
	}
	wider, err := s.Webhooks.PreviewWebhookReplay(ctx, &redialv1.PreviewWebhookReplayRequest{
		WebhookId: req.GetWebhookId(), Since: req.GetSince(), Until: req.GetUntil(), IncludeMissed: true,
	})
	if missed := wider.GetCount() - p.GetCount(); missed > 0 {
		text := count(missed, "event that was", "events that were")
		if wider.GetTruncated() {
			text = "more than " + text
		}
		note("--include-missed would add %s never attempted, as during a pause.", text)
	}
	return err
}

// rest returns what a replay left over, or nil if there is nothing to go on with.
func rest(r *redialv1.Replay) *redialv1.PreviewWebhookReplayRequest {
	if !worthGoingOn(r) {
		return nil
	}
	return &redialv1.PreviewWebhookReplayRequest{WebhookId: r.GetWebhookId(), Since: r.GetNextSince(), Until: r.GetUntil(), IncludeMissed: r.GetIncludeMissed()}
}

// send starts a replay, watches it to its end and reports it.
func (c *replay) send(ctx context.Context, s *session, w *redialv1.PreviewWebhookReplayRequest, expected int32) (*redialv1.Replay, error) {
	req := &redialv1.CreateWebhookReplayRequest{
		WebhookId: c.Webhook, Since: w.GetSince(), Until: w.GetUntil(), IncludeMissed: c.IncludeMissed, RequestId: "cli_" + rand.Text(),
	}
	if _, err := s.Webhooks.CreateWebhookReplay(ctx, req); err != nil {
		return nil, err
	}
	r, err := findReplay(ctx, s, c.Webhook, req.GetRequestId())
	if err != nil {
		return nil, err
	}
	if c.NoWait {
		return r, s.tell(r, "Started %s.", r.GetId())
	}
	return followReplay(ctx, s, r, expected)
}

type replays struct {
	List   replaysList   `cmd:"" default:"withargs" help:"List a webhook's replays, newest first."`
	Cancel replaysCancel `cmd:"" help:"Stop a replay. Attempts in flight finish."`
	remote
}

func (replays) Help() string {
	return `Examples:

	redial replays list whk_…
	redial replays cancel rpl_…`
}

var replayColumns = []column[*redialv1.Replay]{
	{"ID", (*redialv1.Replay).GetId},
	{"STATUS", (*redialv1.Replay).GetStatus},
	{"SINCE", func(r *redialv1.Replay) string { return timeText(r.GetSince()) }},
	{"UNTIL", func(r *redialv1.Replay) string { return timeText(r.GetUntil()) }},
	{"SELECTED", func(r *redialv1.Replay) string { return fmt.Sprint(r.GetSelected()) }},
	{"DELIVERED", func(r *redialv1.Replay) string { return fmt.Sprint(webhook.Arrived(r)) }},
	{"FAILED", func(r *redialv1.Replay) string { return fmt.Sprint(r.GetFailed()) }},
}

type replaysList struct {
	webhookArg
	paging
}

func (c *replaysList) Run(ctx context.Context, s *session) error {
	rows := s.AllReplays(ctx, &redialv1.ListWebhookReplaysRequest{WebhookId: c.Webhook, PageSize: c.pageSize()})
	return list(s.output, c.paging, replayColumns, rows, "No replays.")
}

type replaysCancel struct {
	Replay string `arg:"" help:"The replay's id, rpl_…."`
}

func (c *replaysCancel) Run(ctx context.Context, s *session) error {
	res, err := s.Webhooks.CancelWebhookReplay(ctx, &redialv1.CancelWebhookReplayRequest{ReplayId: c.Replay})
	if err != nil {
		return err
	}
	return s.tell(res.GetReplay(), "%s is %s.", c.Replay, res.GetReplay().GetStatus())
}
