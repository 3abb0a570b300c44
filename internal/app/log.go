package app

import (
	"context"
	"log/slog"
)

// warningsOf returns a logger for a library whose routine messages are of no use to
// an operator.
func warningsOf(log *slog.Logger) *slog.Logger {
	return slog.New(warningHandler{log.Handler()})
}

type warningHandler struct{ slog.Handler }

func (h warningHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
