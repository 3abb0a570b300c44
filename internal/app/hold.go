package app

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// holdAtStart places the hold on all sending, if the node is to start with one. It does not
// refuse beside an older node, which in an upgrade is often the one that has just stopped.
func (a *App) holdAtStart(ctx context.Context) error {
	if !a.cfg.Hold {
		return nil
	}
	call := audit.WithCall(ctx, webhook.Caller{Name: "redial serve --hold"}, "HoldSending", a.cfg.now)
	if err := a.operations.PlaceHold(call, "", "a node was started with --hold"); err != nil {
		return fmt.Errorf("hold all sending: %w", err)
	}
	a.cfg.Log.WarnContext(ctx, "all sending is held; run redial release to go on")
	older, err := a.operations.OlderNodes(ctx)
	if older > 0 {
		a.cfg.Log.WarnContext(ctx, "nodes of an older release know no holds, and send until they are stopped", "nodes", older)
	}
	return err
}
