package server

import (
	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// writeSettings returns a function that copies to a webhook the [webhook.Settings] that a
// request writes. Fields are matched by name, so a new setting needs no code here.
func writeSettings(req proto.Message, w written) func(*webhook.Settings) {
	return func(settings *webhook.Settings) {
		// The copy keeps the request apart from whatever is then done to the settings.
		from, to := proto.Clone(req).ProtoReflect(), settings.ProtoReflect()
		for name := range w {
			source, target := from.Descriptor().Fields().ByName(name), to.Descriptor().Fields().ByName(name)
			switch {
			case target == nil || !webhook.IsSetting(target):
			case from.Has(source):
				to.Set(target, from.Get(source))
			default:
				to.Clear(target)
			}
		}
	}
}
