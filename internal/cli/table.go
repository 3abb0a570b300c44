package cli

import (
	"cmp"
	"iter"
	"strings"

	"github.com/rivo/uniseg"
	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/terminal"
)

// maxPageSize is the API's, and also how many rows of a long table are buffered at once.
const maxPageSize = 1000

// A column is a heading, and the way to get a row's text under it.
type column[Row any] struct {
	heading string
	text    func(Row) string
}

// A table prints rows as they come. Its columns only ever widen.
type table[Row proto.Message] struct {
	output
	columns []column[Row]
	widths  []int // Nil until the headings have been printed.
}

func newTable[Row proto.Message](o output, columns []column[Row]) *table[Row] {
	return &table[Row]{output: o, columns: columns}
}

func (t *table[Row]) print(rows []Row) error {
	if t.json || len(rows) == 0 {
		for _, row := range rows {
			if err := printJSON(row); err != nil {
				return err
			}
		}
		return nil
	}
	var lines [][]string
	if t.widths == nil {
		t.widths = make([]int, len(t.columns))
		lines = append(lines, t.measure(func(c column[Row]) string { return c.heading }))
	}
	for _, row := range rows {
		lines = append(lines, t.measure(func(c column[Row]) string { return cmp.Or(terminal.Escape(c.text(row)), "-") }))
	}
	var text strings.Builder
	for _, cells := range lines {
		text.WriteString("\n")
		for i, content := range cells {
			text.WriteString(cell(t.columns[i].heading, content))
			if i < len(cells)-1 {
				text.WriteString(strings.Repeat(" ", t.widths[i]-uniseg.StringWidth(content)+2))
			}
		}
	}
	return printLine(text.String()[1:])
}

// measure returns one line's cells, and makes room for them.
func (t *table[Row]) measure(text func(column[Row]) string) []string {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cells[i] = text(c)
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(cells[i]))
	}
	return cells
}

// paging holds the flag of every command that lists.
type paging struct {
	Limit uint32 `short:"n" default:"50" placeholder:"N" help:"The most rows to print: ${default} by default, and 0 for all."`
}

// pageSize asks for one row too many, which tells whether there are more.
func (p paging) pageSize() int32 {
	if p.Limit == 0 || p.Limit >= maxPageSize {
		return maxPageSize
	}
	return int32(p.Limit) + 1
}

// list prints rows up to the limit, and notes if there were more, or none.
func list[Row proto.Message](o output, p paging, columns []column[Row], rows iter.Seq2[Row, error], ifNone string) error {
	t := newTable(o, columns)
	var buffered []Row
	var total uint32
	for row, err := range rows {
		if err != nil {
			return cmp.Or(t.print(buffered), err)
		}
		if total == p.Limit && p.Limit > 0 {
			defer note("There are more; --limit 0 lists them all.")
			break
		}
		total++
		buffered = append(buffered, row)
		if len(buffered) == maxPageSize {
			if err := t.print(buffered); err != nil {
				return err
			}
			buffered = buffered[:0]
		}
	}
	if total == 0 && !o.json {
		note("%s", ifNone)
	}
	return t.print(buffered)
}
