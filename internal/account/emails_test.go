package account

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestOwnersAddressesAreStoredBareAndOnce(t *testing.T) {
	got, err := parseEmails([]string{" Ann <ann@example.com> ", "ANN@example.com", "bo@example.com"})
	if want := []string{"ann@example.com", "bo@example.com"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
	for _, typed := range []string{"ann", "a@example.com, b@example.com", `"a b"@example.com`, strings.Repeat("a", 243) + "@example.com"} {
		_, err := parseEmails([]string{"ann@example.com", typed})
		expectRefusal(t, err, "owner_emails[1]")
	}
}

func TestSpellingsOfOneMailboxShareItsLimit(t *testing.T) {
	for email, want := range map[string]bool{"Ann.Lee+hooks@Example.com": true, "annlee@exam.ple.com": false, "ann-lee@example.com": false} {
		if got := bytes.Equal(mailboxOf(email), mailboxOf("annlee@example.com")); got != want {
			t.Errorf("%s is the same mailbox: got %t, want %t", email, got, want)
		}
	}
}
