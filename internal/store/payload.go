package store

import (
	"crypto/sha256"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// digestBytes is how much of a SHA-256 an event keeps. redial.key_owner has the same number.
const digestBytes = 16

// PostgreSQL compresses nothing under 2 KB, so nodes compress events' data themselves. They use
// no trained dictionary, which would keep a trace of erased data. Only a wrong option could
// make these calls fail.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(2*webhook.MaxDataBytes))
)

// A Payload is an event's data as it is stored.
type Payload struct {
	Packed []byte // The data itself, unless compressing makes it shorter.
	// Digest is the data's, followed by that of the request id if there is one. So an event's
	// digest begins with that of each call that repeats it.
	Digest []byte
}

// Pack returns data as it is stored.
func Pack(data []byte, requestID string) Payload {
	digest := sha256.Sum256(data)
	p := Payload{Packed: encoder.EncodeAll(data, nil), Digest: digest[:digestBytes]}
	if requestID != "" {
		request := sha256.Sum256([]byte(requestID))
		p.Digest = append(p.Digest, request[:digestBytes]...)
	}
	if len(p.Packed) >= len(data) {
		p.Packed = data
	}
	return p
}

// Unpack returns the data of an event whose size is given.
func Unpack(packed []byte, size int32) ([]byte, error) {
	if len(packed) == int(size) {
		return packed, nil
	}
	data, err := decoder.DecodeAll(packed, nil)
	if err != nil {
		return nil, fmt.Errorf("decompress an event's data: %w", err)
	}
	return data, nil
}
