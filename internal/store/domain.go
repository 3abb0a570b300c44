package store

import (
	"encoding/json"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Value returns what a nullable column holds, or the zero value for NULL.
func Value[T any](column *T) T {
	if column == nil {
		var zero T
		return zero
	}
	return *column
}

// Domain returns the row as the rest of Redial knows it.
func (o Organization) Domain() webhook.Organization {
	var metadata map[string]string
	_ = json.Unmarshal(o.Metadata, &metadata) // Only [EncodeMetadata] writes the column.
	return webhook.Organization{
		ID:                 o.ID,
		Position:           o.Position,
		ExternalID:         o.ExternalID,
		Name:               o.Name,
		OwnerEmails:        o.OwnerEmails,
		Policy:             Value(o.Policy),
		Retention:          o.Retention,
		OwedRetention:      o.OwedRetention,
		GivenOwedRetention: o.GivenOwedRetention,
		MaxWebhooks:        o.MaxWebhooks,
		GivenMaxWebhooks:   o.GivenMaxWebhooks,
		DailyReplayQuota:   o.DailyReplayQuota,
		Metadata:           metadata,
		CreatedAt:          o.CreatedAt,
	}
}

// EncodeMetadata returns an organization's metadata as its column holds it.
func EncodeMetadata(metadata map[string]string) []byte {
	encoded, _ := json.Marshal(metadata) // A map of strings always has a JSON form.
	return encoded
}

// Health returns the part of the lane that the health machine works on.
func (l Lane) Health() webhook.Health {
	return webhook.Health{
		Status:        l.Status,
		PauseReason:   l.PauseReason,
		Epoch:         l.Epoch,
		CreatedAt:     l.CreatedAt,
		LastSuccessAt: Value(l.LastSuccessAt),
		PausedAt:      Value(l.PausedAt),
		ResumedAt:     Value(l.ResumedAt),
		Streak: webhook.Streak{
			Since:            Value(l.FailingSince),
			Latest:           Value(l.LastFailedAt),
			FailedDeliveries: l.FailedDeliveries,
			Failure:          l.LastFailure,
			StatusCode:       l.LastStatusCode,
		},
		Notices: l.Notices,
	}
}

// Domain returns the row as the rest of Redial knows it.
func (r Replay) Domain() webhook.Replay { return webhook.Replay(r) }

// Domain returns the row as the rest of Redial knows it.
func (t EventType) Domain() webhook.EventType {
	return webhook.EventType{
		Name: t.Name, Position: t.Position, Description: t.Description, Example: t.Example, Schema: t.Schema, Deprecated: t.Deprecated, Hidden: t.Hidden,
		CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt,
	}
}

// Domain returns the row as the rest of Redial knows it.
func (h ListHoursRow) Domain() webhook.Hour { return webhook.Hour(h) }

// Domain returns the row as the rest of Redial knows it.
func (t Token) Domain() webhook.APIKey {
	return webhook.APIKey{
		ID: t.ID, Kind: t.Kind, OrganizationID: Value(t.OrganizationID), WebhookID: Value(t.WebhookID), Name: t.Name, Scope: t.Scope,
		CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LastUsedAt: t.LastUsedAt, CreatedBy: t.CreatedBy, CreatedByOperator: t.CreatedByOperator,
	}
}

// Domain returns the row as the rest of Redial knows it.
func (e AuditEntry) Domain() webhook.AuditEntry { return webhook.AuditEntry(e) }

// Domain returns the event that the row asks to have published.
func (x Outbox) Domain() webhook.Event {
	return webhook.Event{
		OrganizationID: x.OrganizationID,
		Type:           x.Type,
		OccurredAt:     x.OccurredAt,
		Data:           x.Data,
		Tags:           x.Tags,
		Channels:       x.Channels,
		IdempotencyKey: x.IdempotencyKey,
		OrderingKey:    x.OrderingKey,
	}
}

// Domains converts each of a query's rows.
func Domains[Row interface{ Domain() T }, T any](rows []Row) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row.Domain()
	}
	return values
}
