package daemon

import (
	"slices"
	"strings"
	"testing"
)

func TestCORSOriginsAreReadAsPeopleTypeThem(t *testing.T) {
	got, err := parseCORSOrigins(" HTTPS://App.example.com/ ,https://*.example.com:443, http://localhost:8080,http://[::1]:80,https://bücher.example,*,")

	want := []string{"https://app.example.com", "https://*.example.com", "http://localhost:8080", "http://[::1]", "https://xn--bcher-kva.example", "*"}
	if !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestWhatIsNotAnOriginIsRefusedByName(t *testing.T) {
	for _, bad := range []string{"app.example.com", "localhost:3000", "https://a.example/app", "https://u@a.example", "https://a.example?x", "https://*example.com", "https://", "null"} {
		if _, err := parseCORSOrigins("https://good.example," + bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: got error %v, want one that names it", bad, err)
		}
	}
}
