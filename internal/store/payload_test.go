package store_test

import (
	"bytes"
	"testing"

	"github.com/redial-webhooks/redial/internal/store"
)

func TestDataIsStoredNoLongerThanItIsAndComesBackTheSame(t *testing.T) {
	// Somewhere in this range, the compressed form is exactly as long as the data.
	for zeros := range 100 {
		data := append([]byte("The quick brown fox jumps over a lazy dog, "), make([]byte, zeros)...)
		size := len(data)
		packed := store.Pack(data, "").Packed
		got, err := store.Unpack(packed, int32(size))
		if err != nil || !bytes.Equal(got, data) || len(packed) > min(size, 100) {
			t.Errorf("%d bytes were stored in %d, and came back as %q with the error %v", size, len(packed), got, err)
		}
	}
}
