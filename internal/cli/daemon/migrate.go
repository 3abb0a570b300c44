package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
)

// Migrate is the command that brings the schema up to date, as a starting node would.
// It needs no keys.
type Migrate struct {
	Database
	Logging
}

// Help is the rest of the command's --help.
func (Migrate) Help() string {
	return `Example:

	REDIAL_DATABASE_URL=postgres://redial@db.internal/redial redial migrate`
}

// Run migrates.
func (m *Migrate) Run(ctx context.Context) (err error) {
	log := m.logger()
	db, err := m.join(ctx, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	migrated, err := store.Open(ctx, db.url, log)
	if err != nil {
		return err
	}
	migrated.Close()
	_, err = fmt.Println("The schema is up to date.")
	return err
}
