package audit_test

import (
	"slices"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store/audit"
)

func TestAnEditNamesTheFieldsThatItChanged(t *testing.T) {
	type settings struct {
		ID          string
		ExternalID  string
		MaxInFlight int
		Events      []string
		More        *redialv1.Webhook
	}
	tagged := func(value string) *redialv1.Webhook {
		return &redialv1.Webhook{Transform: "data", Metadata: map[string]string{"a": "1", "b": "2", "c": value}}
	}
	for name, c := range map[string]struct {
		before, after settings
		want          []string
	}{
		"set and emptied":        {settings{MaxInFlight: 1}, settings{ExternalID: "a"}, []string{"external_id", "max_in_flight"}},
		"the id":                 {settings{ID: "a"}, settings{ID: "b"}, nil},
		"nil to empty":           {settings{}, settings{Events: []string{}, More: &redialv1.Webhook{}}, nil},
		"a list that is split":   {settings{Events: []string{"a b"}}, settings{Events: []string{"a", "b"}}, []string{"events"}},
		"an equal message":       {settings{More: tagged("3")}, settings{More: tagged("3")}, nil},
		"one field of a message": {settings{More: tagged("3")}, settings{More: tagged("4")}, []string{"metadata"}},
	} {
		if got := audit.FieldsOf(c.after).ChangedSince(audit.FieldsOf(c.before)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
