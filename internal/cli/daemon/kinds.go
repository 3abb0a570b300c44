package daemon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// parsePortalKinds keeps the order of the list, since the portal offers its first kind by default.
func parsePortalKinds(list string) (kinds []webhook.Kind, _ error) {
	known := []webhook.Kind{webhook.KindHTTP, webhook.KindPull, webhook.KindSQS, webhook.KindKafka}
	for typed := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		switch kind := webhook.Kind(strings.ToLower(typed)); {
		case !slices.Contains(known, kind):
			return nil, fmt.Errorf("REDIAL_PORTAL_KINDS: %q must be http, pull, sqs or kafka", typed)
		case !slices.Contains(kinds, kind):
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}
