package account

import (
	"maps"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// mask moves the value of a [webhook.MaskedField] out of the settings and into the encrypted
// credentials, and returns the value. If the field holds the mask, the stored value is kept.
//
// Host names the place to which the value is sent. A stored value is dropped when that
// changes, or whoever may edit a webhook could read its credentials on a host of their own.
//
// A required value may be missing only after such a drop, or in a webhook that is created
// paused, as one is from an export that has only the mask.
func (d *draft) mask(path, host string, required bool) (string, error) {
	field := webhook.MaskedFields(d.Settings)[path]
	value := strings.TrimSpace(field.Get())
	stored, known := d.Masked[path]
	switch {
	case partlyMasked(value):
		return "", webhook.Invalid(path, partlyMaskedProblem)
	case value == webhook.Mask && !known:
		return "", webhook.Invalid(path, "is only stars, and no value is stored; give the real value")
	case value == webhook.Mask && stored.Host == host:
		value = stored.Value
	case value == webhook.Mask:
		value = ""
	case value == "" && !required:
		delete(d.Masked, path)
		field.Set("")
		return "", nil
	case value == "" && !d.createdPaused && (!known || stored.Value != ""):
		return "", webhook.Invalid(path, "is required")
	}

	if d.Masked == nil {
		d.Masked = make(map[string]webhook.MaskedValue)
	}
	d.Masked[path] = webhook.MaskedValue{Value: value, Host: host}
	field.Set("")
	if value != "" {
		field.Set(webhook.Mask)
	}
	return value, nil
}

// forgetRemoved deletes the values of those masked fields whose setting a change has removed.
func (d *draft) forgetRemoved(before map[string]webhook.MaskedField) {
	after := webhook.MaskedFields(d.Settings)
	for path := range before {
		if _, kept := after[path]; !kept {
			delete(d.Masked, path)
		}
	}
}

// replacedMasked returns the paths of the masked fields that have one value before and
// another after.
func replacedMasked(before, after *draft) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after.Masked)), func(path string) bool {
		old, next := before.Masked[path].Value, after.Masked[path].Value
		return old == "" || next == "" || old == next
	})
}
