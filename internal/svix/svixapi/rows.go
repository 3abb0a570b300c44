package svixapi

import (
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// batchBytes is the size of the rows that [inOrder] gets from one reading of a list. It keeps up to twice as much.
const batchBytes = webhook.MaxPageBytes / 2

// where returns the rows that keep accepts, and any error.
func where[Row any](rows iter.Seq2[Row, error], keep func(Row) bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range rows {
			if (err != nil || keep(row)) && !yield(row, err) {
				return
			}
		}
	}
}

// inOrder returns the rows beyond a cursor's anchor, in the cursor's order. A list may be too
// large to sort in memory, so inOrder reads it again for each batch that is used.
func inOrder[Row proto.Message](r *request, from cursor, rows iter.Seq2[Row, error], key func(Row) string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for c := from; ; {
			batch, more, err := nearest(r.call, c, rows, key)
			if err != nil {
				yield(*new(Row), err)
				return
			}
			for _, row := range batch {
				if !yield(row, nil) {
					return
				}
				c.anchor = key(row)
			}
			if !more {
				return
			}
		}
	}
}

// nearest returns the first batch of [inOrder], and reports whether it left rows out.
func nearest[Row proto.Message](call *intake.Call, c cursor, rows iter.Seq2[Row, error], key func(Row) string) (batch []Row, more bool, _ error) {
	size := 0
	sortAndCut := func() {
		slices.SortFunc(batch, func(a, b Row) int { return strings.Compare(key(a), key(b)) })
		if !c.ascending {
			slices.Reverse(batch)
		}
		kept := 0
		for size = 0; kept < len(batch) && size < batchBytes; kept++ {
			size += proto.Size(batch[kept])
		}
		more = more || kept < len(batch)
		batch = slices.Delete(batch, kept, len(batch))
	}
	for row, err := range rows {
		if err != nil {
			return nil, false, err
		}
		if !c.reaches(key(row)) {
			continue
		}
		batch, size = append(batch, row), size+proto.Size(row)
		if size > 2*batchBytes {
			sortAndCut()
		}
		if !call.TryAnswer(size) {
			return nil, false, intake.ErrBusy
		}
	}
	sortAndCut()
	return batch, more, nil
}
