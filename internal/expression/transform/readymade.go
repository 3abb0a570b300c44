package transform

import (
	_ "embed"
	"strings"
)

var (
	//go:embed readymade/slack.cel
	slack string
	//go:embed readymade/teams.cel
	teams string
	//go:embed readymade/discord.cel
	discord string
)

// A ReadyMade transform turns any event into a message for a chat service. The message is
// within the service's limits, and the event's text is shown as text.
type ReadyMade struct{ Service, Expression string }

// AllReadyMade returns the ready-made transforms.
func AllReadyMade() []ReadyMade {
	return []ReadyMade{
		{"Slack", strings.TrimSpace(slack)},
		{"Teams", strings.TrimSpace(teams)},
		{"Discord", strings.TrimSpace(discord)},
	}
}
