package mail

import "testing"

func TestTheDefaultGreetingIsAFullNameOrAnAddress(t *testing.T) {
	for _, tc := range []struct{ machine, publicURL, want string }{
		{"node1.example.com", "https://hooks.example.com", "node1.example.com"},
		{"node1", "https://hooks.example.com:8443/redial", "hooks.example.com"},
		{"node1", "http://192.0.2.7:8080", "[192.0.2.7]"},
		{"", "http://[2001:db8::7]:8080", "[IPv6:2001:db8::7]"},
		{"node1", "http://[::]:8080", ""},
		{"node1", "http://localhost:8080", ""},
	} {
		if got := defaultHelo(tc.machine, tc.publicURL); got != tc.want {
			t.Errorf("on %q at %s: got %q, want %q", tc.machine, tc.publicURL, got, tc.want)
		}
	}
}
