package keyring_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/webhook"
)

var credentials = webhook.Credentials{
	Secrets:        []webhook.Secret{{Key: []byte{0, 1, 255}}, {Key: []byte("hunter4"), Text: "hunter4"}},
	Headers:        map[string]string{"X-Token": "hunter2"},
	URLPassword:    "hunter3",
	RequestDigests: [][]byte{{7}},
}

func ring(t *testing.T, keys ...string) *keyring.Keyring {
	t.Helper()
	k, err := keyring.New(keys)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func seal(t *testing.T, k *keyring.Keyring) keyring.Box {
	t.Helper()
	sealed, err := k.Seal("whk_1", credentials, keyring.Box{})
	if err != nil {
		t.Fatal(err)
	}
	return sealed
}

func TestTheFirstKeyEncryptsAndAnyDecrypts(t *testing.T) {
	old, next := keyring.NewKey(), keyring.NewKey()
	rolled := ring(t, next, old)
	before, after := seal(t, ring(t, old)), seal(t, rolled)

	for _, sealed := range []keyring.Box{before, after} {
		if got, err := rolled.Open("whk_1", sealed); err != nil || !reflect.DeepEqual(got, credentials) {
			t.Errorf("got %v and error %v, want %v", got, err, credentials)
		}
	}
	if _, err := ring(t, next).Open("whk_1", after); err != nil {
		t.Errorf("without the old key: %v", err)
	}
	if _, err := ring(t, next).Open("whk_1", before); err == nil || !strings.Contains(err.Error(), before.KeyID) {
		t.Errorf("got error %v, want one that names the missing key", err)
	}
}

func TestACiphertextShowsNothingAndIsNeverRepeated(t *testing.T) {
	k := ring(t, keyring.NewKey())

	if a, b := seal(t, k).Ciphertext, seal(t, k).Ciphertext; bytes.Equal(a, b) || bytes.Contains(a, []byte("hunter")) {
		t.Errorf("got ciphertexts %q and %q", a, b)
	}
}

func TestACiphertextOpensOnlyWholeAndForItsOwnWebhook(t *testing.T) {
	k := ring(t, keyring.NewKey())
	sealed := seal(t, k)

	if _, err := k.Open("whk_2", sealed); err == nil {
		t.Error("it opened for another webhook")
	}
	for i := range sealed.Ciphertext {
		changed := bytes.Clone(sealed.Ciphertext)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed.Ciphertext[:i]} {
			if _, err := k.Open("whk_1", keyring.Box{KeyID: sealed.KeyID, Ciphertext: damaged}); err == nil {
				t.Errorf("it opened though damaged at byte %d", i)
			}
		}
	}
}

func TestABadKeyIsNamedByItsPlaceAndNotQuoted(t *testing.T) {
	for _, bad := range []string{"", "not base64", "c2hvcnQ=", strings.Repeat("ab", 32)} {
		_, err := keyring.New([]string{keyring.NewKey(), bad})
		if want := "key 2 of 2 is not the base64 of 32 bytes"; err == nil || err.Error() != want {
			t.Errorf("%q: got error %v, want %s", bad, err, want)
		}
	}
	if _, err := keyring.New(nil); err == nil {
		t.Error("a keyring was made of no keys")
	}
}
