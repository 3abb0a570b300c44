package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"github.com/alecthomas/kong"

	"github.com/redial-webhooks/redial/sdk"
)

// An exitCode tells a script what kind of thing went wrong. docs/publishers/cli.md promises them.
type exitCode int

const (
	exitOther       exitCode = 1
	exitInvalid     exitCode = 2
	exitNotFound    exitCode = 3
	exitDenied      exitCode = 4
	exitRefused     exitCode = 5
	exitUnavailable exitCode = 6
	exitUndelivered exitCode = 7
	exitInterrupted exitCode = 130
)

var exitCodes = map[connect.Code]exitCode{
	connect.CodeInvalidArgument:    exitInvalid,
	connect.CodeNotFound:           exitNotFound,
	connect.CodeUnauthenticated:    exitDenied,
	connect.CodePermissionDenied:   exitDenied,
	connect.CodeAborted:            exitRefused,
	connect.CodeAlreadyExists:      exitRefused,
	connect.CodeFailedPrecondition: exitRefused,
	connect.CodeResourceExhausted:  exitRefused,
	connect.CodeUnavailable:        exitUnavailable,
	connect.CodeDeadlineExceeded:   exitUnavailable,
}

// A failure is an error that the command finds by itself.
type failure struct {
	code exitCode
	error
}

func fail(code exitCode, format string, args ...any) error {
	return failure{code, fmt.Errorf(format, args...)}
}

// inOwnTerms rewords what the API writes for its programmers.
var inOwnTerms = strings.NewReplacer(
	"validation error: ", "",
	"validation errors:", "several fields are wrong:",
	"with CreateOrganization", `with "redial organizations create"`,
	"with PutPolicy", `with "redial policies put"`)

// explain returns the exit code for an error, and what to tell the user.
func explain(err error) (exitCode, string) {
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		var command string
		for node := usage.Context.Selected(); node != nil && node.Parent != nil; node = node.Parent {
			command = " " + node.Name + command
		}
		if command == "" && strings.HasPrefix(err.Error(), "unknown flag") {
			return exitInvalid, err.Error() + "\nFlags go after the command, as in \"redial status --json\"."
		}
		return exitInvalid, fmt.Sprintf("%v\nRun \"redial%s --help\" for usage.", err, command)
	}
	if own, ok := errors.AsType[failure](err); ok {
		return own.code, err.Error()
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted, "interrupted"
	}
	call, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return exitOther, err.Error()
	}
	message := inOwnTerms.Replace(err.Error())
	if !connect.IsWireError(err) {
		message += "\nCheck that Redial is running, and that REDIAL_URL or --server names it."
	} else if strings.Contains(call.Message, "organization_id: value is required") {
		message += "\nName the organization with --org."
	}
	return max(exitCodes[call.Code], exitOther), message
}
