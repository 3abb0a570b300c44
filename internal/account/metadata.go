package account

import (
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxMetadataBytes = 4 << 10

func checkMetadata(metadata map[string]string) error {
	size := 0
	for key, value := range metadata {
		if strings.TrimSpace(key) == "" {
			return webhook.Invalid("metadata", "has a value without a key; give it one")
		}
		if strings.ContainsRune(key+value, 0) {
			return webhook.Invalid("metadata", "%.64q has a NUL character; remove it", key)
		}
		size += len(key) + len(value)
	}
	if size > maxMetadataBytes {
		return webhook.Invalid("metadata", "comes to %d bytes, and the limit is 4 KiB (%d bytes)", size, maxMetadataBytes)
	}
	return nil
}
