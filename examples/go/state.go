package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
)

const (
	schema = `CREATE TABLE IF NOT EXISTS tracked (kind text, id text, state jsonb NOT NULL, PRIMARY KEY (kind, id))`
	// The update changes nothing, but locks the row: two workers may hold events about one thing.
	lockState = `
		INSERT INTO tracked VALUES ($1, $2, 'null')
		ON CONFLICT (kind, id) DO UPDATE SET state = tracked.state RETURNING state`
	saveState = `UPDATE tracked SET state = $3 WHERE kind = $1 AND id = $2`
	readState = `SELECT state FROM tracked WHERE kind = $1 AND id = $2`
)

// update changes what is known of one thing. A new one starts from the zero State.
func update[State any](ctx context.Context, tx *sql.Tx, kind, id string, change func(*State)) error {
	if id == "" {
		return fmt.Errorf("the event has no %s_id", kind)
	}
	state, err := scan[State](tx.QueryRowContext(ctx, lockState, kind, id))
	if err != nil {
		return err
	}
	change(&state)
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, saveState, kind, id, text)
	return err
}

// show answers with a view of what is known of the thing that the path names.
func show[State, View any](db *sql.DB, kind string, view func(State) View) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch state, err := scan[State](db.QueryRowContext(r.Context(), readState, kind, r.PathValue("id"))); {
		case errors.Is(err, sql.ErrNoRows):
			http.Error(w, "not found", http.StatusNotFound)
		case err != nil:
			log.Print(err)
			http.Error(w, "internal error", http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(view(state)) // It fails only if the client has left.
		}
	}
}

func scan[State any](row *sql.Row) (state State, err error) {
	var text []byte
	if err := row.Scan(&text); err != nil {
		return state, err
	}
	err = json.Unmarshal(text, &state)
	return state, err
}
