package daemon

import (
	"log/slog"
	"os"
)

// Logging holds the flags that shape the log, which goes to standard error.
type Logging struct {
	LogLevel  slog.Level `env:"REDIAL_LOG_LEVEL" default:"info" placeholder:"LEVEL" help:"The least that is logged: debug, info, warn or error."`
	LogFormat string     `env:"REDIAL_LOG_FORMAT" default:"text" enum:"text,json" help:"The log's format: text or json."`
}

func (l Logging) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	if l.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
