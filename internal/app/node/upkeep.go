package node

import (
	"context"
	"fmt"
	"time"
)

const (
	// UpkeepInterval is how often [Node.Upkeep] must be called.
	UpkeepInterval = 2 * time.Second
	// sessionSilence is how long a session that holds locks may wait for its node.
	sessionSilence = 10 * time.Second
	// Each try to drop leftover indexes can delay all jobs for a moment, so tries are rare.
	leftoverInterval = time.Minute
	// Smaller differences between clocks are ordinary, and get no warning.
	notableSkew = time.Second
)

// Upkeep clears away what failures leave in the database: sessions whose node has gone
// silent, and half-built indexes. It is not safe for concurrent use.
func (n *Node) Upkeep(ctx context.Context) error {
	ended, err := n.db.EndSilentSessions(ctx, sessionSilence)
	if err != nil {
		return fmt.Errorf("end silent sessions: %w", err)
	}
	if ended > 0 {
		n.log.WarnContext(ctx, "ended database sessions that held locks for a silent node", "sessions", ended)
	}

	if time.Since(n.leftoversSoughtAt) < leftoverInterval {
		return nil
	}
	n.leftoversSoughtAt = time.Now()
	dropped, err := n.db.DropReindexLeftovers(ctx)
	if err != nil {
		return fmt.Errorf("drop leftover indexes: %w", err)
	}
	if len(dropped) > 0 {
		n.log.InfoContext(ctx, "dropped the leftovers of an interrupted reindex", "indexes", dropped)
	}
	return nil
}

// syncClock corrects the node's copy of the database's clock, and warns once when the
// machine's own clock has come to differ.
func (n *Node) syncClock(ctx context.Context) error {
	if err := n.db.SyncClock(ctx); err != nil {
		return err
	}
	offset := n.db.Clock.Offset()
	skewed := offset.Abs() > notableSkew
	if skewed && !n.skewed {
		n.log.WarnContext(ctx, "this machine's clock differs from the database's; Redial keeps the database's time, but check NTP on both",
			"ahead_by", -offset.Round(10*time.Millisecond))
	}
	n.skewed = skewed
	return nil
}
