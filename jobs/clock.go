package jobs

import (
	"time"

	"github.com/riverqueue/river"

	"github.com/redial-webhooks/redial/internal/store/pg"
)

// onClock has River keep the database's time. Left alone, River stamps jobs by the node's
// clock and fetches them by the database's. Its only setting for the time is a test setting.
func onClock(clock *pg.Clock) river.TestConfig { return river.TestConfig{Time: riverClock{clock}} }

type riverClock struct{ *pg.Clock }

// NowOrNil never returns nil, for which River would fall back on the node's clock.
func (c riverClock) NowOrNil() *time.Time { return new(c.Now()) }
