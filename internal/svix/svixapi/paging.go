package svixapi

import (
	"encoding/json"
	"iter"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// maxScanned bounds the rows that one page looks at. Redial's lists lack some of Svix's
// filters, so a page can end early, even with nothing on it, and still not be done.
const maxScanned = 2000

// backwardsMark begins an iterator that leads to the previous page.
const backwardsMark = "-"

// A cursor says where a page begins, and which way it is read.
type cursor struct {
	anchor    string // The key of the nearest row that is not on the page. It is empty for the first page.
	backwards bool   // The page is read against the list's order, and then turned round.
	ascending bool   // The order in which it is read.
}

func (p parameters) cursor(ascendsByDefault bool) cursor {
	anchor, backwards := strings.CutPrefix(p.iterator, backwardsMark)
	ascends := p.order == "ascending" || p.order == "" && ascendsByDefault
	return cursor{anchor: anchor, backwards: backwards, ascending: ascends != backwards}
}

// check refuses an anchor that is not an id of the list's kind.
func (c cursor) check(kind webhook.IDKind) error {
	if (c.anchor != "" || c.backwards) && !kind.Matches(c.anchor) {
		return invalid("is not from this list", "query", "iterator")
	}
	return nil
}

// reaches reports whether a key is beyond the anchor.
func (c cursor) reaches(key string) bool {
	return c.anchor == "" || key != c.anchor && (key > c.anchor) == c.ascending
}

// page answers with items in the order in which they were read. An iterator from near leads back
// the way that the reading came, and one from far leads on.
func page[Item any](c cursor, items []Item, near, far string, done bool) answer {
	if c.backwards {
		slices.Reverse(items)
		near, far = far, near
	}
	p := wire.Page[Item]{Data: append([]Item{}, items...), Done: done}
	if far != "" {
		p.Iterator = &far
	}
	if near != "" {
		p.PrevIterator = new(backwardsMark + near)
	}
	return answer{http.StatusOK, p}
}

// paginate answers with a page of the rows, which come in the cursor's order. Pack returns a row's
// item, or nil if the filters leave it out.
func paginate[Row any](r *request, c cursor, rows iter.Seq2[Row, error], key func(Row) string, pack func(Row) (any, error)) (answer, error) {
	var (
		items         []json.RawMessage
		near, far     string
		size, scanned int
	)
	for row, err := range rows {
		if err != nil {
			return answer{}, err
		}
		if !c.reaches(key(row)) {
			continue
		}
		item, err := pack(row)
		if web.IsGone(err) {
			item = nil
		} else if err != nil {
			return answer{}, err
		}
		scanned++
		if scanned > maxScanned || item != nil && (len(items) == r.limit || size > webhook.MaxPageBytes) {
			return page(c, items, near, far, false), nil
		}
		far = key(row)
		if item == nil {
			continue
		}
		text, err := encode(item)
		if err != nil {
			return answer{}, err
		}
		if len(items) == 0 {
			near = far
		}
		items, size = append(items, text), size+len(text)
		if !r.call.TryAnswer(size) {
			return answer{}, intake.ErrBusy
		}
	}
	if len(items) == 0 {
		far = ""
	}
	return page(c, items, near, far, true), nil
}

// paginateNewestFirst is [paginate] for rows that come in the descending order of their keys.
func paginateNewestFirst[Row proto.Message](r *request, c cursor, rows iter.Seq2[Row, error], key func(Row) string, pack func(Row) (any, error)) (answer, error) {
	if c.ascending {
		rows = inOrder(r, c, rows, key)
	}
	return paginate(r, c, rows, key, pack)
}
