package list_test

import (
	"fmt"
	"testing"

	"github.com/redial-webhooks/redial/internal/list"
)

func TestResultsKeepTheOrderAndLeaveTheValuesAlone(t *testing.T) {
	values := []int{3, 1, 3, 2, 1}
	got := fmt.Sprint(
		list.Map(values, func(n int) int { return -n }),
		list.Filter(values, func(n int) bool { return n < 3 }),
		list.Distinct(values),
		list.Set(values),
		values,
	)
	if want := "[-3 -1 -3 -2 -1] [1 2 1] [3 1 2] map[1:true 2:true 3:true] [3 1 3 2 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
