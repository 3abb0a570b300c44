package portal

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A health is a webhook and, if it is failing, the attempt that shows how.
type health struct {
	*redialv1.Webhook
	lastFailure *redialv1.Attempt
}

func (v *visit) healthOf(ctx context.Context, webhookID string) (health, error) {
	hook, err := v.getWebhook(ctx, webhookID)
	if err != nil || hook.GetFailingSince() == nil {
		return health{Webhook: hook}, err
	}
	h := health{Webhook: hook}
	list, err := v.webhooks.ListWebhookAttempts(ctx, &redialv1.ListWebhookAttemptsRequest{WebhookId: webhookID, Status: failed, PageSize: 1})
	if attempts := list.GetAttempts(); len(attempts) > 0 {
		h.lastFailure = attempts[0]
	}
	return h, err
}

// longestAttempt is the two timeouts of a policy, each at its limit.
const longestAttempt = 2 * time.Minute

// TroubleBegan returns the time from which a replay finds all that a degraded or paused
// webhook has lost. An attempt counts from when it began, which for a slow one may be
// before the failure that was noticed first, or before the pause.
func TroubleBegan(hook *redialv1.Webhook) time.Time {
	noticed := hook.GetPausedAt()
	if failing := hook.GetFailingSince(); failing != nil && (noticed == nil || failing.AsTime().Before(noticed.AsTime())) {
		noticed = failing
	}
	began, created := noticed.AsTime().Add(-longestAttempt), hook.GetCreatedAt().AsTime()
	if began.Before(created) {
		return created // Earlier events would all count as missed.
	}
	return began
}

// newRequestID goes into a form, so that sending the form twice does its work once.
func newRequestID() string { return "portal-" + rand.Text() }

func (v *visit) setStatus(ctx context.Context, webhookID, status string) error {
	_, err := v.webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{WebhookId: webhookID, Status: &status})
	return err
}

func (v *visit) pause(r *http.Request) (http.Handler, error) {
	id := r.PathValue("id")
	return v.done(noticePaused, "webhooks", id), v.setStatus(r.Context(), id, paused)
}

// resume leads to the replay form, filled in with the start that resuming forgets.
func (v *visit) resume(r *http.Request) (http.Handler, error) {
	id := r.PathValue("id")
	next := url.Values{noticeParameter: {string(noticeResumed)}, "since": {r.PostForm.Get("since")}, "include_missed": {"on"}}
	return redirect(v.path("webhooks", id, "replays") + "?" + next.Encode()), v.setStatus(r.Context(), id, active)
}

// resumeAndRecover resumes a webhook, and replays all that it lost.
func (v *visit) resumeAndRecover(r *http.Request) (http.Handler, error) {
	// A second click abandons the first request, which must not stop between the two steps.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Minute)
	defer cancel()
	hook, err := v.getWebhook(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	// Resuming forgets when the trouble began, so the form has it too, for a second click.
	f := newForm(r.PostForm)
	since, known := f.instant("since")
	if hook.GetStatus() == paused {
		if began := TroubleBegan(hook); !known || began.Before(since) {
			since = began
		}
		if err := v.checkQuota(ctx, hook.GetId()); err != nil {
			return nil, err
		}
		if err := v.setStatus(ctx, hook.GetId(), active); err != nil {
			return nil, err
		}
	} else if !known {
		return redirect(v.path("webhooks", hook.GetId())), nil
	}

	_, err = v.webhooks.CreateWebhookReplay(ctx, &redialv1.CreateWebhookReplayRequest{
		WebhookId:     hook.GetId(),
		Since:         timestamppb.New(since),
		IncludeMissed: true,
		RequestId:     f.text("request_id"),
	})
	if err != nil {
		retry := newForm(url.Values{"since": {stamp(since)}, "include_missed": {"on"}})
		v.refuse(r, retry, err)
		retry.trouble = "The webhook is resumed, but its replay did not start. " + retry.trouble
		return v.replaysPage(r, retry, nil)
	}
	return v.done(noticeRecovered, "webhooks", hook.GetId(), "replays"), nil
}

// checkQuota previews an empty window, which tells the quota without counting any events.
func (v *visit) checkQuota(ctx context.Context, webhookID string) error {
	epoch := timestamppb.New(time.Unix(0, 0))
	preview, err := v.webhooks.PreviewWebhookReplay(ctx, &redialv1.PreviewWebhookReplayRequest{WebhookId: webhookID, Since: epoch, Until: epoch})
	if err == nil && preview.GetQuotaRemaining() == 0 {
		stillPaused := quotaSpent
		stillPaused.advice = "The webhook is still paused. Recover it after midnight UTC, when more replays are allowed, or resume it now and replay later."
		return stillPaused
	}
	return err
}
