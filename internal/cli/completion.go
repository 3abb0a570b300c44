package cli

import (
	"os"
	"strings"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
	"github.com/posener/complete"
)

// predictors holds the values that a flag's predictor tag offers. They are not enums,
// because a newer server may know more.
var predictors = map[string]complete.Predictor{
	"webhook-status":  complete.PredictSet("active", "degraded", "paused"),
	"delivery-status": complete.PredictSet("pending", "delivered", "failed", "cancelled"),
	"attempt-status":  complete.PredictSet("delivered", "failed"),
	"failure-reason":  complete.PredictSet(failureReasons...),
}

// completed reports whether a shell asked for completions, which it then has been given.
func completed(parser *kong.Kong) bool {
	line := os.Getenv("COMP_LINE")
	if line == "" {
		return false
	}
	root, err := kongcompletion.Command(parser, kongcompletion.WithPredictors(predictors))
	parser.FatalIfErrorf(err)
	// The library knows no aliases. One is followed once it is typed, but never offered.
	for _, command := range parser.Model.Children {
		for _, alias := range command.Aliases {
			if strings.Contains(line, " "+alias+" ") {
				root.Sub[alias] = root.Sub[command.Name]
			}
		}
	}
	return complete.New(parser.Model.Name, root).Complete()
}

var failureReasons = []string{
	"http_status", "connect_timeout", "response_timeout", "dns", "connection", "tls", "blocked_address",
	"authentication", "transform", "destination", "consumer", "lease_expired",
}
