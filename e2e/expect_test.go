package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// expectSet compares two lists whatever their order. Repeats count.
func expectSet(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("%s: got %d %.500s, want %d %.500s", what, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func expectMention(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not mentioned in: %.2000s", part, text)
		}
	}
}

// expectReason checks both places in which a refusal gives its reason.
func expectReason(t *testing.T, err error, want string) {
	t.Helper()
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok || !strings.HasPrefix(refusal.Message(), want) {
		t.Fatalf("got error %v, want one that starts with %s", err, want)
	}
	var reasons []string
	for _, detail := range refusal.Details() {
		value, _ := detail.Value() // One that cannot be read gives no reason.
		if info, ok := value.(*errdetails.ErrorInfo); ok {
			reasons = append(reasons, info.GetReason())
		}
	}
	expectSet(t, "ErrorInfo reasons", reasons, want)
}

// column returns one field of each row.
func column[Row, Field any](rows []Row, field func(Row) Field) []Field {
	fields := make([]Field, len(rows))
	for i, row := range rows {
		fields[i] = field(row)
	}
	return fields
}
