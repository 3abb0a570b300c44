package webhook

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestVerdictsTakeAByteEachAndEachErrorOnce(t *testing.T) {
	missing := Verdict{Error: "no such key: größe"}
	verdicts := []Verdict{{Passed: true}, missing, {}, {Error: "no such overload"}, missing}

	packed := PackVerdicts(verdicts)

	if got := packed.Unpack(); !slices.Equal(got, verdicts) {
		t.Errorf("got %v, want %v", got, verdicts)
	}
	if want := len(verdicts) + len("|no such key: größe|no such overload"); len(packed) != want {
		t.Errorf("got %d bytes, want %d", len(packed), want)
	}
	if packed := PackVerdicts([]Verdict{{Passed: true}}); packed != nil || len(packed.Unpack()) != 0 {
		t.Errorf("an event that passed every filter has the verdicts %q", packed)
	}
}

func TestErrorsPastTheLimitAreStillErrors(t *testing.T) {
	for _, width := range []int{3, 200} {
		verdicts := make([]Verdict, 1000)
		for i := range verdicts {
			verdicts[i].Error = fmt.Sprintf("%0*d", width, i)
		}

		packed := PackVerdicts(verdicts)

		if len(packed) > 6<<10 {
			t.Errorf("errors of %d bytes take %d in all", width, len(packed))
		}
		for i, got := range packed.Unpack() {
			if got != verdicts[i] && (i < 20 || !strings.Contains(got.Error, "was not kept")) {
				t.Fatalf("verdict %d: got %v, want %v", i, got, verdicts[i])
			}
		}
	}
}
