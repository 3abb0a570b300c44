package expression

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/redial-webhooks/redial/internal/memory/budget"
)

// Data that takes no more than this once parsed is not worth counting.
const uncountedBytes = 64 << 10

// parsedData bounds the memory of parsed data in the process. A megabyte of JSON can
// take fifty.
var parsedData = budget.New(48 << 20)

// ParseData decodes an event's data, keeping whole numbers as integers so that large ids
// compare exactly. Organizations take turns at large data: if release is not nil, call it
// once the value is no longer needed, even after an error.
func ParseData(organizationID string, data []byte) (value any, release func(), err error) {
	if size := parsedSize(data); size > uncountedBytes {
		// Only a context's end makes Acquire fail. Those who use this budget do nothing
		// but run expressions, so the wait is short.
		release, _ = parsedData.Acquire(context.Background(), organizationID, int64(size))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, release, err
}

// parsedSize estimates the memory that decoding takes: copies of the text, a map for each
// object, a slice for each array and a boxed value for each item.
func parsedSize(data []byte) int {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	return 3*len(data) + 340*count("{") + 40*count("[") + 60*count(",")
}
