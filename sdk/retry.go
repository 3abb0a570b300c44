package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"connectrpc.com/connect"
)

const (
	firstDelay   = 100 * time.Millisecond
	longestDelay = 4 * time.Second
)

// retry makes an idempotent call until it succeeds, is refused, or has had its time.
func retry[Req, Res any](ctx context.Context, period time.Duration, call func(context.Context, *Req) (*Res, error), req *Req) (*Res, error) {
	deadline := time.Now().Add(period)
	for delay := firstDelay; ; delay = min(2*delay, longestDelay) {
		res, err := call(ctx, req)
		// Publishers that failed together would otherwise all come back at once.
		wait := delay/2 + rand.N(delay/2)
		if !transient(err) || time.Until(deadline) < wait {
			return res, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w while waiting to try again after %w", ctx.Err(), err)
		case <-time.After(wait):
		}
	}
}

func transient(err error) bool {
	// Connect calls a connection unavailable only if it is lost before the answer begins.
	broken := errors.As(err, new(*net.OpError))
	return connect.CodeOf(err) == connect.CodeUnavailable || broken || errors.Is(err, io.ErrUnexpectedEOF)
}
