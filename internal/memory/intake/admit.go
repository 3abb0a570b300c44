package intake

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/redial-webhooks/redial/internal/memory/connections"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// MaxRequestBytes limits a request's message, before and after decompression.
const MaxRequestBytes = 16 << 20

// The HTTP/2 server must use these windows. A stream that waits for memory keeps a part of
// its connection's window, and the streams that have memory need the rest to finish.
const (
	StreamWindowBytes     = 128 << 10
	ConnectionWindowBytes = 4<<20 - 1 // The most that net/http allows.
)

const (
	// gRPC puts a flag for compression and four bytes of length before its message.
	prefixBytes = 5
	// maxInflation is the most that gzip can multiply a size by.
	maxInflation = 1032
)

// Admit waits until there is memory for a request that has shown a valid token, and returns
// its body. The organization is empty for a caller that has none. Unless Admit fails, the caller
// must call [Call.Done]. The error is [ErrBusy] if no memory came free in time.
func (in *Intake) Admit(ctx context.Context, r *http.Request, organization string) (*Call, []byte, error) {
	connections.Vouch(ctx, organization)
	c := &Call{intake: in, organization: organization}
	c.outer, _ = ctx.Value(coveredKey{}).(*Call)
	if c.outer != nil {
		body, err := readUpTo(r, nil, MaxRequestBytes+1)
		c.bodyBytes = len(body)
		return c, body, err
	}
	body, err := c.read(ctx, r)
	if err == nil {
		if size := inflatedSize(r, body); size > smallBytes {
			c.work, err = wait(ctx, in.work, c.owner(size), size)
		}
	}
	if err != nil {
		c.Done()
		if r.ProtoMajor == 1 {
			// A client that is cut off while it sends sees a broken connection, and not the refusal.
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return nil, nil, err
	}
	c.bodyBytes = len(body)
	return c, body, nil
}

type coveredKey struct{}

// Cover returns a context for the requests that a call makes in process, one at a time and out of
// its own body. They are admitted on the call's memory: if they waited for more, calls that had
// taken all there is would wait for each other. What is reserved for their answers stays with the
// call, which goes on to use them.
func (c *Call) Cover(ctx context.Context) context.Context {
	return context.WithValue(ctx, coveredKey{}, c)
}

func (c *Call) read(ctx context.Context, r *http.Request) ([]byte, error) {
	// Reading this much is free, like the headers, so a small request needs no declared length.
	head, err := readUpTo(r, nil, smallBytes+1)
	if err != nil {
		return nil, err
	}
	if len(head) <= smallBytes {
		if c.call, err = wait(ctx, c.intake.calls, c.organization, callBytes+copies*len(head)); err != nil {
			return nil, err
		}
		return head, checkFraming(r, head)
	}

	size, err := expectedSize(r, head)
	if err != nil {
		return nil, err
	}
	// Large calls that wait must not use up the share of the organization's small calls.
	owner := c.owner(size) + "\x00large"
	var ok bool
	c.call, ok = c.intake.calls.TryAcquire(owner, callBytes+smallBytes)
	if !ok {
		return nil, ErrBusy
	}
	c.transfer, ok = c.intake.transfers.TryAcquire(c.owner(size), int64(size))
	if !ok {
		if r.ProtoMajor > 1 {
			// At this price, the streams that wait can never fill a connection's window.
			release, ok := c.intake.calls.TryAcquire(owner, int64(10*min(size, StreamWindowBytes)))
			if !ok {
				return nil, ErrBusy
			}
			defer release()
		}
		if c.transfer, err = wait(ctx, c.intake.transfers, c.owner(size), size); err != nil {
			return nil, err
		}
	}

	body, err := readUpTo(r, head, size+1)
	if err != nil {
		return nil, err
	}
	if err := checkFraming(r, body); err != nil {
		return nil, err
	}
	if len(body) > size {
		return nil, tooLarge()
	}
	return body, nil
}

// readUpTo adds to what has been read of a body, until the body ends or has limit bytes.
func readUpTo(r *http.Request, read []byte, limit int) (body []byte, err error) {
	rest := io.LimitReader(r.Body, int64(limit-len(read)))
	if r.ContentLength > 0 {
		buffer := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, int64(limit))+bytes.MinRead))
		buffer.Write(read)
		_, err = buffer.ReadFrom(rest)
		body = buffer.Bytes()
	} else {
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(read), rest))
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge()
	} else if err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	return body, nil
}

// expectedSize returns the size of a large body, or the limit if the client does not say.
func expectedSize(r *http.Request, head []byte) (int, error) {
	message, prefix := r.ContentLength, 0
	if framed(r) {
		message, prefix = int64(binary.BigEndian.Uint32(head[1:])), prefixBytes
	}
	switch {
	case message > MaxRequestBytes:
		return 0, tooLarge()
	case message < 0:
		return MaxRequestBytes, nil
	}
	return prefix + int(message), nil
}

func tooLarge() error {
	return webhook.Errorf(webhook.ErrOverLimit, "the request is larger than the limit of 16 MiB (%d bytes); send smaller batches", MaxRequestBytes)
}

// framed reports whether a request is gRPC or gRPC-Web, whose messages have a prefix.
func framed(r *http.Request) bool {
	return strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/grpc")
}

// checkFraming refuses a second message, which Connect would decode before refusing it.
func checkFraming(r *http.Request, body []byte) error {
	if framed(r) && len(body) > prefixBytes && int64(len(body)-prefixBytes) > int64(binary.BigEndian.Uint32(body[1:])) {
		return webhook.Errorf(webhook.ErrInvalid, "the request holds more than one message; send each in a call of its own")
	}
	return nil
}

// inflatedSize returns how large a request's message is after any decompression.
func inflatedSize(r *http.Request, body []byte) int {
	message := body
	switch {
	case r.Method == http.MethodGet && r.URL.Query().Get("compression") == "gzip":
		return min(maxInflation*len(r.URL.RawQuery), MaxRequestBytes)
	case framed(r) && len(body) > prefixBytes:
		message = body[prefixBytes:]
	}
	// Neither JSON nor Protobuf can begin as gzip does.
	if !bytes.HasPrefix(message, []byte{0x1f, 0x8b}) {
		return len(message)
	}
	inflater, err := gzip.NewReader(bytes.NewReader(message))
	if err != nil {
		return len(message)
	}
	size, _ := io.CopyN(io.Discard, inflater, MaxRequestBytes) // The decoder will report a fault.
	return max(int(size), len(message))
}
