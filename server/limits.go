package server

import (
	"compress/gzip"
	"errors"
	"io"

	"connectrpc.com/connect"
)

const (
	maxRequestBytes = 16 << 20
	// A client is more likely to read the refusal if it could finish sending first.
	maxDrainedBytes = 2 * maxRequestBytes
	// Below this, compressing a response costs more time than it saves.
	minCompressedBytes = 4 << 10
)

var errRequestTooLarge = errors.New("the limit is 16 MiB after decompression; send smaller batches")

func limitRequests() connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxRequestBytes),
		connect.WithCompressMinBytes(minCompressedBytes),
		connect.WithCompression("gzip",
			func() connect.Decompressor { return new(boundedGzip) },
			func() connect.Compressor { return gzip.NewWriter(io.Discard) },
		),
	)
}

// A boundedGzip stops at the limit. Connect would go on to the end to report the
// size, and a few megabytes can inflate to gigabytes.
type boundedGzip struct {
	gzip gzip.Reader
	read int
}

func (b *boundedGzip) Read(p []byte) (int, error) {
	if b.read > maxRequestBytes {
		return 0, errRequestTooLarge
	}
	n, err := b.gzip.Read(p)
	b.read += n
	return n, err
}

func (b *boundedGzip) Reset(r io.Reader) error {
	b.read = 0
	return b.gzip.Reset(r)
}

func (b *boundedGzip) Close() error { return b.gzip.Close() }
