package apply

import (
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// dropMissingInSettings empties those of a request's masked fields that hold the mask while no
// value is stored, and returns their paths.
func dropMissingInSettings(request proto.Message, stored *redialv1.Webhook) (missing []string) {
	has := webhook.MaskedFields(stored)
	for path, field := range webhook.MaskedFields(request) {
		if field.Get() == webhook.Mask && has[path].Get() == "" {
			field.Set("")
			missing = append(missing, path)
		}
	}
	return missing
}

// checkNothingDroppedInSettings refuses a new host that would cost a setting its credential.
func (p *planner) checkNothingDroppedInSettings(w *wanted, update *redialv1.UpdateWebhookRequest, result *redialv1.Webhook) {
	stored, written := webhook.MaskedFields(w.stored), webhook.MaskedFields(update)
	for path, field := range webhook.MaskedFields(result) {
		asked, given := written[path]
		if !given {
			asked = stored[path]
		}
		if asked.Get() == webhook.Mask && field.Get() == "" {
			p.refuse(w.Entry, path, "a new host is not sent the stored value; give the real value")
		}
	}
}
