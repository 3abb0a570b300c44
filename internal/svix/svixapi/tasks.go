package svixapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"net/http"
	"strings"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	taskRunning  = "running"
	taskFinished = "finished"
	taskFailed   = "failed"

	taskPrefix = "qtask_"
)

// A task is what Redial calls a replay.
type task struct {
	ID        string         `json:"id"`
	Status    string         `json:"status"`
	Task      string         `json:"task"`
	Data      map[string]any `json:"data,omitempty"`
	UpdatedAt time.Time      `json:"updatedAt,omitzero"`
}

// taskID sorts as the replay's id does, and names the webhook in whose list the replay is found.
func taskID(replay *redialv1.Replay) string {
	return taskPrefix + strings.TrimPrefix(replay.GetId(), string(webhook.ReplayID)) + "_" + strings.TrimPrefix(replay.GetWebhookId(), string(webhook.WebhookID))
}

func (r *request) packTask(replay *redialv1.Replay) task {
	t := task{ID: taskID(replay), Status: taskFailed, Task: "endpoint.recover", Data: map[string]any{
		"selected": replay.GetSelected(), "delivered": replay.GetDelivered(), "failed": replay.GetFailed(), "truncated": replay.GetTruncated(),
	}}
	if replay.GetNextSince() != nil {
		t.Data["nextSince"] = replay.GetNextSince().AsTime()
	}
	if replay.GetIncludeMissed() && !replay.GetRecovery() {
		t.Task = "endpoint.replay"
	}
	if web.UnderWay(replay) {
		t.Status = taskRunning
	} else if replay.GetStatus() == string(webhook.ReplayDone) {
		t.Status = taskFinished
	}
	if r.takesNewerFields() {
		t.UpdatedAt = replay.GetCreatedAt().AsTime()
	}
	return t
}

// replays returns a webhook's replays or, given no id, all that the caller may see. The newest come first.
func (r *request) replays(ctx context.Context, webhookID string) iter.Seq2[*redialv1.Replay, error] {
	return r.redial.AllReplays(ctx, &redialv1.ListWebhookReplaysRequest{WebhookId: webhookID, PageSize: web.LargestPage})
}

func (r *request) recoverFailed(ctx context.Context) (answer, error) {
	return r.startReplay(ctx, false)
}

func (r *request) replayMissing(ctx context.Context) (answer, error) { return r.startReplay(ctx, true) }

func (r *request) startReplay(ctx context.Context, includeMissed bool) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	var since, until *time.Time
	if _, err := r.read(fields{"since": &since, "until": &until}, "since"); err != nil {
		return answer{}, err
	}
	if isPaused(hook) { // Redial would accept the replay, and send nothing.
		return answer{}, failf(http.StatusBadRequest, "bad_request", "the endpoint is disabled; enable it first")
	}
	requestID := "svix-recover:"
	if includeMissed {
		requestID = "svix-replay:"
	}
	requestID += cmp.Or(r.keyDigest(), rand.Text())
	_, err = r.redial.Webhooks.CreateWebhookReplay(ctx, &redialv1.CreateWebhookReplayRequest{
		WebhookId: hook.GetId(), Since: timestamp(since), Until: timestamp(until), IncludeMissed: includeMissed, RequestId: requestID,
	})
	if err != nil {
		return answer{}, err
	}
	for replay, err := range r.replays(ctx, hook.GetId()) {
		if err != nil || replay.GetRequestId() == requestID {
			t := r.packTask(replay)
			t.Status, t.Data = taskRunning, nil // The open server's clients know no other status here.
			return answer{http.StatusAccepted, t}, err
		}
	}
	return answer{}, notFound("background task", requestID)
}

func (r *request) getTask(ctx context.Context) (answer, error) {
	id := r.http.PathValue("task")
	_, suffix, _ := strings.Cut(strings.TrimPrefix(id, taskPrefix), "_")
	for replay, err := range r.replays(ctx, string(webhook.WebhookID)+suffix) {
		if web.IsGone(err) {
			break
		}
		if err != nil || taskID(replay) == id {
			return answer{http.StatusOK, r.packTask(replay)}, err
		}
	}
	return answer{}, notFound("background task", id)
}

func (r *request) listTasks(ctx context.Context) (answer, error) {
	return paginateNewestFirst(r, r.cursor(false), r.replays(ctx, ""), taskID, func(replay *redialv1.Replay) (any, error) {
		t := r.packTask(replay)
		if cmp.Or(r.status, t.Status) != t.Status || cmp.Or(r.task, t.Task) != t.Task {
			return nil, nil
		}
		return t, nil
	})
}
