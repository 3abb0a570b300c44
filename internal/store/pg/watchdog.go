package pg

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// callLimit is how long a connection may wait for an answer. PostgreSQL ends a slow
	// statement sooner, so only a connection that has gone silent reaches this limit.
	callLimit = 30 * time.Second
	// heartbeatLimit is the same limit for the heartbeat's connection, which is always in
	// use and only for quick statements. It is therefore the first to notice a dead link.
	heartbeatLimit = 5 * time.Second
	// abandonLimit is how long a connection must have waited, when its caller gives up
	// first, to count as silent.
	abandonLimit = 10 * time.Second
	// noLimit is for migrations, whose statements may rightly take hours.
	noLimit = time.Duration(math.MaxInt64)

	watchInterval = 250 * time.Millisecond
)

// A watchdog gives every exchange with PostgreSQL a deadline. It watches the sockets and
// not the calls, so nothing escapes it: no ping, rollback or LISTEN, and none of River's
// statements. A read or a write pays a few atomic operations, and needs no timer.
type watchdog struct {
	// uptime is the watchdog's clock. It counts ticks, and so stands still while the
	// process is frozen and cannot read the answers that have arrived.
	uptime atomic.Int64
	stop   context.CancelFunc

	mu      sync.Mutex
	sockets map[*socket]struct{}
}

func startWatchdog() *watchdog {
	ctx, stop := context.WithCancel(context.Background())
	w := &watchdog{stop: stop, sockets: make(map[*socket]struct{})}
	w.uptime.Store(1) // Zero means "not waiting".
	go func() {
		for ticks := time.Tick(watchInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				w.uptime.Add(int64(watchInterval))
				for _, s := range w.list() {
					w.check(s, s.limit)
				}
			}
		}
	}()
	return w
}

// watch returns a dial function whose connections may wait for an answer up to a limit.
func (w *watchdog) watch(dial pgconn.DialFunc, limit time.Duration) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: conn, watchdog: w, limit: limit}
		s.heardAt.Store(w.uptime.Load())
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sockets[s] = struct{}{}
		return s, nil
	}
}

// check closes a socket that has waited past a limit. Connections seldom go silent alone,
// and finding them one by one would take the limit for each. So every other socket that
// has received nothing during that wait is closed too.
func (w *watchdog) check(s *socket, limit time.Duration) {
	since := s.waitingSince.Load()
	if since == 0 || time.Duration(w.uptime.Load()-since) < limit {
		return
	}
	cause := fmt.Errorf("the database did not answer for %v", limit)
	for _, other := range w.list() {
		if other.heardAt.Load() <= since {
			other.cut(cause)
		}
	}
}

// cutAll closes every socket, and has the calls on them fail with the cause.
func (w *watchdog) cutAll(cause error) {
	for _, s := range w.list() {
		s.cut(cause)
	}
}

func (w *watchdog) list() []*socket {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.sockets))
}

// A socket is a connection that a watchdog watches. Its times are the watchdog's uptime.
type socket struct {
	net.Conn
	watchdog *watchdog
	limit    time.Duration

	waitingSince atomic.Int64 // When the first read or write since the last answer began, or 0.
	heardAt      atomic.Int64
	cutBy        atomic.Pointer[error]
}

func (s *socket) Write(data []byte) (int, error) {
	s.waitingSince.CompareAndSwap(0, s.watchdog.uptime.Load())
	n, err := s.Conn.Write(data)
	return n, s.explain(err)
}

func (s *socket) Read(buffer []byte) (int, error) {
	s.waitingSince.CompareAndSwap(0, s.watchdog.uptime.Load())
	n, err := s.Conn.Read(buffer)
	if n > 0 {
		s.heardAt.Store(s.watchdog.uptime.Load())
		s.waitingSince.Store(0)
	}
	return n, s.explain(err)
}

// Close may come from a caller with a shorter deadline than the socket's limit. The
// silence that such a caller met must still count against the other sockets.
func (s *socket) Close() error {
	if s.cutBy.Load() == nil {
		s.watchdog.check(s, abandonLimit)
	}
	return s.close()
}

func (s *socket) cut(cause error) {
	s.cutBy.Store(&cause)
	_ = s.close() // The socket's user may have closed it just now.
}

func (s *socket) close() error {
	s.watchdog.mu.Lock()
	delete(s.watchdog.sockets, s)
	s.watchdog.mu.Unlock()
	return s.Conn.Close()
}

// explain replaces "use of closed network connection" by the reason for closing.
func (s *socket) explain(err error) error {
	if cause := s.cutBy.Load(); cause != nil && err != nil {
		return &net.OpError{Op: "gave up the connection to", Addr: s.RemoteAddr(), Err: *cause}
	}
	return err
}

// acquireDeadline is a pgx tracer that bounds the wait for one of a pool's connections.
type acquireDeadline struct{}

type acquireContext struct {
	context.Context
	cancel context.CancelFunc
}

func (acquireDeadline) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	return acquireContext{ctx, cancel}
}

func (acquireDeadline) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireEndData) {
	ctx.(acquireContext).cancel()
}

// pgx takes only tracers that also trace queries.

func (acquireDeadline) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (acquireDeadline) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
