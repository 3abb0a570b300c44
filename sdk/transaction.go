package sdk

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/redial-webhooks/redial/sdk/internal/jsontext"
)

// The tags and channels travel as JSON, because drivers do not agree on how to pass an array.
const publishSQL = `SELECT redial.publish($1::text, $2::text, $3::text,
	idempotency_key => NULLIF($4::text, ''),
	ordering_key => NULLIF($5::text, ''),
	tags => ARRAY(SELECT json_array_elements_text($6::text::json)),
	occurred_at => $7::timestamptz,
	channels => ARRAY(SELECT json_array_elements_text($8::text::json)))`

// PublishTx publishes an event inside a database/sql transaction, such as a [*sql.Tx], on
// the database that Redial uses. The event is sent if the transaction commits, and never
// if it rolls back. If the database refuses the event, the transaction is aborted.
//
// The role needs USAGE on the schema redial and EXECUTE on the function redial.publish.
func PublishTx(ctx context.Context, tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}, event Event) error {
	return publishWith(ctx, tx.ExecContext, event)
}

// PublishPgxTx is [PublishTx] for a pgx.Tx. Its type parameter is inferred, and is there
// so that this package need not import pgx.
func PublishPgxTx[CommandTag any](ctx context.Context, tx interface {
	Exec(ctx context.Context, query string, args ...any) (CommandTag, error)
}, event Event) error {
	return publishWith(ctx, tx.Exec, event)
}

func publishWith[Result any](ctx context.Context, exec func(context.Context, string, ...any) (Result, error), event Event) error {
	data, err := jsontext.Of(event.Data)
	if err != nil {
		return err
	}
	occurredAt := sql.NullTime{Time: event.Timestamp, Valid: !event.Timestamp.IsZero()}
	_, err = exec(ctx, publishSQL, event.OrganizationID, event.Type, data, event.IdempotencyKey, event.OrderingKey,
		jsonArray(event.Tags), occurredAt, jsonArray(event.Channels))
	return err
}

// jsonArray never gives null.
func jsonArray(texts []string) string {
	encoded, _ := json.Marshal(append([]string{}, texts...)) // Strings always can be.
	return string(encoded)
}
