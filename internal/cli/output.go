package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook/durations"
)

// An output prints results, for people or for scripts.
type output struct{ json bool }

// show prints a message's fields, one to a line.
func (o output) show(m proto.Message) error {
	if o.json {
		return printJSON(m)
	}
	return printFields(fieldsOf(m.ProtoReflect()))
}

// tell prints a message for scripts, and only its gist for people.
func (o output) tell(m proto.Message, format string, args ...any) error {
	if o.json {
		return printJSON(m)
	}
	return printLine(terminal.Escape(fmt.Sprintf(format, args...)))
}

// note says something that is no part of the result.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Escape(fmt.Sprintf(format, args...)))
}

func printLine(line string) error {
	_, err := fmt.Println(line)
	return err
}

// printJSON prints a message as the API would.
func printJSON(m proto.Message) error {
	text, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(m)
	if err != nil {
		return err
	}
	var line bytes.Buffer
	if err := json.Compact(&line, text); err != nil {
		return err
	}
	return printLine(terminal.Escape(line.String()))
}

type field struct{ name, value string }

func printFields(fields []field) error {
	width := 0
	for _, f := range fields {
		width = max(width, len(f.name))
	}
	var lines []string
	for _, f := range fields {
		lines = append(lines, terminal.Faint(fmt.Sprintf("%-*s", width, f.name))+"  "+cell(f.name, terminal.Escape(f.value)))
	}
	return printLine(strings.Join(lines, "\n"))
}

// cell colours the value of a status, and no user's text that happens to read like one.
func cell(name, text string) string {
	if strings.EqualFold(name, "status") {
		return terminal.Status(text)
	}
	return text
}

// fieldsOf lists the fields that are set, with those of a wrapped resource in its place.
// Going by the descriptor means that a field added to the API is shown unasked.
func fieldsOf(m protoreflect.Message) []field {
	var fields []field
	for i, all := 0, m.Descriptor().Fields(); i < all.Len(); i++ {
		fd := all.Get(i)
		name, value := string(fd.Name()), m.Get(fd)
		switch {
		case !m.Has(fd) && fd.Kind() != protoreflect.Int32Kind: // A count of 0 is news.
		case !m.Has(fd) && strings.HasSuffix(name, "status_code"): // But 0 is no status.
		case fd.IsMap():
			var pairs []string
			for key, value := range value.Map().Range {
				pairs = append(pairs, key.String()+": "+value.String())
			}
			slices.Sort(pairs)
			fields = append(fields, field{name, strings.Join(pairs, ", ")})
		case fd.IsList():
			var items []string
			for i := range value.List().Len() {
				items = append(items, valueText(value.List().Get(i)))
			}
			fields = append(fields, field{name, strings.Join(items, ", ")})
		case fd.Message() != nil && fd.Message().ParentFile().Package() == m.Descriptor().ParentFile().Package():
			fields = append(fields, fieldsOf(value.Message())...)
		default:
			fields = append(fields, field{name, valueText(value)})
		}
	}
	return fields
}

func valueText(value protoreflect.Value) string {
	m, ok := value.Interface().(protoreflect.Message)
	if !ok {
		return value.String()
	}
	switch known := m.Interface().(type) {
	case *timestamppb.Timestamp:
		return timeText(known)
	case *durationpb.Duration:
		return durations.FormatProto(known)
	}
	var pairs []string
	for _, f := range fieldsOf(m) {
		if f.value != "0" {
			pairs = append(pairs, f.name+"="+f.value)
		}
	}
	return strings.Join(pairs, " ")
}

// progress returns a bar that draws itself only on a terminal. A total of -1 is unknown.
func progress(total int64, label string, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetWidth(24),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())...)
}

// count returns a number with its noun, as in "1 event" and "2 events".
func count[N int | int32](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func eventCount[N int | int32](n N) string { return count(n, "event", "events") }
