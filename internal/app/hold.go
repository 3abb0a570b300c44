package app

import (
	"context"
	"fmt"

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
