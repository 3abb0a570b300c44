package apply

import (
	"testing"

	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
)

// Settings move between messages by name, so a setting with no namesake would be passed over
// in silence. The commands themselves are tested in the cli package, through the binary.
func TestEverySettingCanBeUpdatedAndReadUnderItsName(t *testing.T) {
	for _, c := range []struct{ create, update, read proto.Message }{
		{new(redialv1.CreateOrganizationRequest), new(redialv1.UpdateOrganizationRequest), new(redialv1.Organization)},
		{new(redialv1.CreateWebhookRequest), new(redialv1.UpdateWebhookRequest), new(redialv1.Webhook)},
	} {
		for _, setting := range manifest.NewEntry(c.create).Fields() {
			if setting.Name() == "organization_id" || setting.Name() == "secret" || setting.Name() == "kind" {
				continue // These have code of their own.
			}
			for _, other := range []proto.Message{c.update, c.read} {
				field := fieldOf(other, setting.Name())
				if field == nil || field.Kind() != setting.Kind() || field.IsList() != setting.IsList() || field.IsMap() != setting.IsMap() {
					t.Errorf("%T has no field like %s; add one, or give the setting code of its own", other, setting.FullName())
				}
			}
		}
	}
}
