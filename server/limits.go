package server

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/memory/intake"
)

const (
	maxRequestBytes = intake.MaxRequestBytes
	// Health checks and reflection need no token, and their requests hold only a name.
	maxOpenRequestBytes = 4 << 10
	// A client is more likely to read the refusal if it could finish sending first.
	maxDrainedBytes = 2 * maxRequestBytes
	// Below this, compressing a response costs more time than it saves.
	minCompressedBytes = 4 << 10
)

func limitRequests(maxBytes int) connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxBytes),
		connect.WithConditionalHandlerOptions(func(spec connect.Spec) []connect.HandlerOption {
			if spec.Procedure == redialv1connect.WebhookServicePullDeliveriesProcedure {
				// A webhook's request is not compressed either. It would be much of a delivery's cost.
				return []connect.HandlerOption{connect.WithCompressMinBytes(math.MaxInt)}
			}
			return []connect.HandlerOption{connect.WithCompressMinBytes(minCompressedBytes)}
		}),
		connect.WithCompression("gzip",
			func() connect.Decompressor { return &boundedGzip{limit: maxBytes} },
			func() connect.Compressor { return gzip.NewWriter(io.Discard) },
		),
	)
}

// A boundedGzip stops at the limit. Connect would go on to the end to report the
// size, and a few megabytes can inflate to gigabytes.
type boundedGzip struct {
	gzip        gzip.Reader
	read, limit int
}

func (b *boundedGzip) Read(p []byte) (int, error) {
	if b.read > b.limit {
		return 0, fmt.Errorf("the limit is %g MiB after decompression; send smaller batches", float64(b.limit)/(1<<20))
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
