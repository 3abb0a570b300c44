package app

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/operate"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// holdAtStart places the hold on all sending, if the node is to start with one.
func (a *App) holdAtStart(ctx context.Context) error {
	if !a.cfg.Hold {
		return nil
	}
	call := audit.WithCall(ctx, webhook.Caller{Name: "redial serve --hold"}, "HoldSending", a.cfg.now)
	if _, err := a.operations.Hold(call, "", "a node was started with --hold", false); err != nil {
		return fmt.Errorf("hold all sending: %w", err)
	}
	a.cfg.Log.WarnContext(ctx, "all sending is held; run redial release to go on")
	return nil
}

// holdAfterRestore places the hold on all sending in tables that have been restored under the
// running node. They may have events that have been withdrawn or erased since the backup.
func (a *App) holdAfterRestore(ctx context.Context, tx pgx.Tx) error {
	const reason = "the database was restored under a running node; repeat the withdrawals and erasures made since the backup, and then release"
	a.cfg.Log.WarnContext(ctx, "holding all sending: "+reason)
	call := audit.WithCall(ctx, webhook.Caller{Name: "redial serve"}, "HoldSending", a.cfg.now)
	return operate.StoreHold(call, store.New(tx), webhook.Hold{Reason: reason, CreatedAt: a.cfg.now()})
}
