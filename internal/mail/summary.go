package mail

import (
	"fmt"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var recoveries = map[string]string{
	webhook.RecoveredBySuccess: "is working again",
	webhook.RecoveredByNewURL:  "has a new destination, and is active again",
	webhook.RecoveredByResume:  "has been resumed",
}

// Summarize returns a notice as one line for a chat channel, and the link that its mail leads with.
func (m *Mailer) Summarize(change webhook.Notice, hook webhook.Webhook) (message, link string) {
	name := "to " + placeOf(hook)
	if description := oneLine(hook.Description); description != "" {
		name = fmt.Sprintf("“%.100s” %s", description, name)
	}
	var news string
	switch change.Kind {
	case webhook.NoticeDegraded:
		news = "is failing: " + cause(change, hook.Kind)
	case webhook.NoticePaused:
		news = "kept failing and has been paused: " + cause(change, hook.Kind)
		if change.Reason == string(webhook.PausedByReceiver) {
			news = "has been paused: your server " + askedForPause
		}
		news += ". It is sent nothing until you resume it"
	case webhook.NoticeRecovered:
		news = recoveries[change.Reason]
	case webhook.NoticeExpiring:
		news = "has events that it never acknowledged. The first expires on " + readable(change.ExpiresAt)
	}
	return oneLine(fmt.Sprintf("Your %s webhook %s %s.", m.cfg.Brand, name, news)), m.linkTo(hook)
}

func (m *Mailer) linkTo(hook webhook.Webhook) string {
	return m.cfg.PublicURL + "/portal/webhooks/" + hook.ID
}
