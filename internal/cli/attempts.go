package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

var attemptColumns = []column[*redialv1.Attempt]{
	{"TIME", func(a *redialv1.Attempt) string { return timeText(a.GetAttemptedAt()) }},
	{"EVENT", (*redialv1.Attempt).GetEventId},
	{"TYPE", (*redialv1.Attempt).GetEventType},
	{"TRY", func(a *redialv1.Attempt) string {
		if a.GetTrigger() != "publish" {
			return a.GetTrigger()
		}
		return fmt.Sprint(a.GetNumber())
	}},
	{"STATUS", (*redialv1.Attempt).GetStatus},
	{"TOOK", func(a *redialv1.Attempt) string { return fmt.Sprint(a.GetResponseDurationMs(), "ms") }},
	{"ANSWER", answerText},
}

func answerText(a *redialv1.Attempt) string {
	if reason := a.GetFailureReason(); reason != "" && reason != "http_status" {
		return reason + ": " + a.GetError()
	}
	status := ""
	if code := a.GetResponseStatusCode(); code != 0 {
		status = fmt.Sprint(code)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %.60s", status, strings.TrimSpace(a.GetResponseBody())))
}

// showAttempt makes a failed attempt the command's failure.
func showAttempt(o output, a *redialv1.Attempt) error {
	if err := o.show(a); err != nil || a.GetStatus() == "delivered" {
		return err
	}
	return fail(exitUndelivered, "not delivered: %s", cmp.Or(a.GetError(), a.GetFailureReason()))
}

type attempts struct {
	webhookArg
	Follow   bool   `short:"f" help:"Print the latest, oldest first, and then each new one until Ctrl-C."`
	Status   string `predictor:"attempt-status" placeholder:"STATUS" help:"Only those that were delivered, or failed."`
	Delivery string `placeholder:"ID" help:"Only those of this delivery."`
	eventFilter
	window
	paging
	remote
}

func (attempts) Help() string {
	return `Examples:

	redial attempts whk_… --status failed --since 2h
	redial attempts whk_… --follow
	redial attempts whk_… --event evt_… --json | jq -r .responseBody`
}

func (c *attempts) Run(ctx context.Context, s *session) error {
	req := &redialv1.ListWebhookAttemptsRequest{
		WebhookId:  c.Webhook,
		Status:     strings.ToLower(c.Status),
		DeliveryId: c.Delivery,
		EventId:    c.Event,
		EventType:  c.Type,
		Since:      c.Since.start(),
		Until:      c.Until.end(),
		PageSize:   c.pageSize(),
	}
	if !c.Follow {
		return list(s.output, c.paging, attemptColumns, s.AllAttempts(ctx, req), "No attempts.")
	}
	if c.Until != nil {
		return fail(exitInvalid, "--follow has no end; leave out --until")
	}
	f := &follower{session: s, filter: req, table: newTable(s.output, attemptColumns), seen: make(map[string]time.Time)}
	if err := f.run(ctx, int(c.Limit)); ctx.Err() == nil {
		return err
	}
	return nil
}

// An attempt is listed by when it began but logged when it ends, so a slow one turns up
// behind newer ones. A follower therefore looks back: a little each time, and now and
// then as far as the longest timeouts reach.
const (
	shortLook     = 2 * time.Second
	longLook      = 150 * time.Second
	longLookEvery = 20 // Polls.
)

// A follower prints each attempt once, as it is logged.
type follower struct {
	*session
	filter *redialv1.ListWebhookAttemptsRequest
	table  *table[*redialv1.Attempt]
	seen   map[string]time.Time // When each began, by id.
	newest time.Time            // By the server's clock, which need not agree with ours.
}

func (f *follower) run(ctx context.Context, backlog int) error {
	past, err := f.poll(ctx, 0, backlog)
	if err != nil {
		return err
	}
	if err := f.table.print(past[max(len(past)-cmp.Or(backlog, len(past)), 0):]); err != nil {
		return err
	}
	note("Following; Ctrl-C stops.")
	for polls, away := 1, false; ; polls++ {
		if err := tick(ctx); err != nil {
			return err
		}
		look := shortLook
		if away || polls%longLookEvery == 0 {
			look = longLook
		}
		fresh, err := f.poll(ctx, look, 0)
		wasAway := away
		away = connect.CodeOf(err) == connect.CodeUnavailable
		if away && !wasAway {
			note("%v; still following.", err)
		} else if !away && err != nil {
			return err
		}
		if err := f.table.print(fresh); err != nil {
			return err
		}
	}
}

// poll returns, oldest first, the unseen attempts that began within a look of the newest
// one seen. Given a number that is enough, it goes past that only as far as a later look
// could, so that old attempts are never taken for new.
func (f *follower) poll(ctx context.Context, look time.Duration, enough int) ([]*redialv1.Attempt, error) {
	req := proto.CloneOf(f.filter)
	req.PageSize = maxPageSize
	if since := f.newest.Add(-look); since.After(req.GetSince().AsTime()) {
		req.Since = timestamppb.New(since)
	}
	var fresh []*redialv1.Attempt
	for a, err := range f.AllAttempts(ctx, req) {
		if err != nil {
			return nil, err
		}
		if enough > 0 && len(fresh) >= enough && began(fresh[0]).Sub(began(a)) > longLook {
			break
		}
		if _, seen := f.seen[a.GetId()]; !seen {
			fresh = append(fresh, a)
		}
	}
	slices.Reverse(fresh)
	for _, a := range fresh {
		f.seen[a.GetId()] = began(a)
		if began(a).After(f.newest) {
			f.newest = began(a)
		}
	}
	maps.DeleteFunc(f.seen, func(_ string, began time.Time) bool { return f.newest.Sub(began) > longLook })
	return fresh, nil
}

func began(a *redialv1.Attempt) time.Time { return a.GetAttemptedAt().AsTime() }

// tick waits for the time between two polls.
func tick(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(250 * time.Millisecond):
		return nil
	}
}
