package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/store"
)

func openKeyring(keys []string) (*keyring.Keyring, error) {
	ring, err := keyring.New(keys)
	if err != nil {
		return nil, fmt.Errorf("REDIAL_ENCRYPTION_KEY: %w; make one with `redial keys generate` or `openssl rand -base64 32`", err)
	}
	return ring, nil
}

// Reencrypt puts every webhook's credentials under the first of the keys, and returns how
// many were under another. Nodes that have all of the keys may serve meanwhile.
func Reencrypt(ctx context.Context, databaseURL string, keys []string, log *slog.Logger) (int, error) {
	ring, err := openKeyring(keys)
	if err != nil {
		return 0, err
	}
	db, err := store.Open(ctx, databaseURL, log)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	accounts := &account.Accounts{DB: db, Keys: ring}
	if err := accounts.CheckKeys(ctx); err != nil {
		return 0, err
	}
	if err := accounts.ConvertCredentials(ctx); err != nil {
		return 0, err
	}
	count, err := accounts.Reencrypt(ctx)
	if err != nil {
		return count, err
	}
	left, err := db.ListCredentialsUnderOtherKeys(ctx, ring.Primary(), "")
	if len(left) > 0 {
		return count, fmt.Errorf("webhook %s was saved under key %s meanwhile; put the new key first in every node's REDIAL_ENCRYPTION_KEY, and run this again",
			left[0].ID, left[0].KeyID)
	}
	return count, err
}
