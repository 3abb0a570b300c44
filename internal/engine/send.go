package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const testEventType = webhook.ReservedTypePrefix + "test"

// A target is a webhook as an attempt needs it. It is shared, and never modified.
type target struct {
	store.ListTargetsRow
	*destination.Target
	policy webhook.Policy
}

func (e *Engine) loadTargets(ctx context.Context, q *store.Queries, webhookIDs []string) (map[string]*target, error) {
	rows, err := q.ListTargets(ctx, webhookIDs)
	if err != nil {
		return nil, fmt.Errorf("load webhooks: %w", err)
	}
	targets := make(map[string]*target, len(rows))
	for _, row := range rows {
		opened, err := e.cfg.Destinations.Open(row.Webhook)
		if err != nil {
			return nil, err
		}
		targets[opened.WebhookID] = &target{row, opened, policy.Resolve(row.Policy.Name, row.Policy.Definition)}
	}
	return targets, nil
}

// send makes one attempt. Every request that Redial sends goes through here.
func (e *Engine) send(ctx context.Context, t *target, event webhook.Event, body []byte, trigger webhook.Trigger) webhook.Attempt {
	now, span := e.cfg.Now(), e.startSpan(ctx, event)
	attempt := webhook.Attempt{
		ID:          webhook.AttemptID.New(now),
		WebhookID:   t.WebhookID,
		EventID:     event.ID,
		EventType:   event.Type,
		Trigger:     trigger,
		URL:         t.URL,
		AttemptedAt: now,
		Outcome: t.Send(ctx, destination.Request{
			Event:    event,
			Body:     body,
			Test:     trigger == webhook.TriggerTest,
			Now:      now,
			Timeouts: webhook.Timeouts{Connect: t.policy.ConnectTimeout, Response: t.policy.ResponseTimeout},
		}),
	}
	endSpan(span, attempt)
	return attempt
}

// Test sends a webhook one request now, whatever its status, and returns the attempt
// without logging it. Only a success affects the webhook's health. Given no data, it
// sends the type's example.
func (e *Engine) Test(ctx context.Context, webhookID, eventType string, data []byte) (webhook.Attempt, error) {
	if len(data) == 0 {
		example, err := e.cfg.DB.GetEventExample(ctx, eventType)
		if err != nil && !store.NoRows(err) {
			return webhook.Attempt{}, fmt.Errorf("look up the type's example: %w", err)
		}
		data = example
	}
	data, refusal := webhook.ParseData(data)
	if refusal != nil {
		return webhook.Attempt{}, refusal
	}
	targets, err := e.loadTargets(ctx, e.cfg.DB.Queries, []string{webhookID})
	if err != nil {
		return webhook.Attempt{}, err
	}
	t := targets[webhookID]
	if t == nil {
		return webhook.Attempt{}, webhook.NotFound("webhook", webhookID)
	}

	now := e.cfg.Now()
	event := webhook.Event{ID: webhook.EventID.New(now), Type: cmp.Or(eventType, testEventType), OccurredAt: now, Data: data}
	attempt := e.send(ctx, t, event, event.Body(t.BodyFormat), webhook.TriggerTest)
	attempt.Number = 1
	return attempt, e.signal(ctx, webhookID, policy.Attempted{Policy: t.policy, Attempt: attempt, Epoch: t.Epoch})
}
