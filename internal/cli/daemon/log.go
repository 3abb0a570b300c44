package daemon

import (
	"log"
	"log/slog"
	"os"

	"github.com/redial-webhooks/redial/internal/app"
)

// Logging holds the flags that shape the log, which goes to standard error.
type Logging struct {
	LogLevel  slog.Level `env:"REDIAL_LOG_LEVEL" default:"info" placeholder:"LEVEL" help:"The least that is logged: debug, info, warn or error."`
	LogFormat string     `env:"REDIAL_LOG_FORMAT" default:"text" enum:"text,json" help:"The log's format: text or json."`
}

// logger returns the process's logger, and sends the standard one's output to it.
func (l Logging) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	logger := slog.New(slog.NewTextHandler(os.Stderr, options))
	if l.LogFormat == "json" {
		logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	// What comes this way is net/http's complaints about receivers, which are not the
	// operator's to mend.
	log.SetFlags(0)
	log.SetOutput(app.Unquoting(logger, slog.LevelDebug))
	return logger
}
