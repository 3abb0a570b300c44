package svixapi

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A request is one call of Svix's API. The operations are its methods.
type request struct {
	*server
	parameters
	http   *http.Request
	caller webhook.Caller
	call   *intake.Call
	body   []byte
}

// patches reports whether the fields that the request leaves out keep their values.
func (r *request) patches() bool { return r.http.Method == http.MethodPatch }

// keyDigest returns 26 characters that stand for the request's Idempotency-Key, or "" if it has none.
func (r *request) keyDigest() string {
	key := r.http.Header.Get("Idempotency-Key")
	if key == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(key))
	return hex.EncodeToString(digest[:13])
}

// hasOwnKey reports whether the program chose the Idempotency-Key. Svix's newer clients
// otherwise make one up for each call.
func (r *request) hasOwnKey() bool {
	key := r.http.Header.Get("Idempotency-Key")
	return key != "" && !strings.HasPrefix(key, "auto_")
}

// isRetry reports whether one of Svix's clients is sending the request again after a failure.
func (r *request) isRetry() bool { return r.http.Header.Get("Svix-Retry-Count") != "" }

var firstVersionClient = regexp.MustCompile(`^svix-libs/1\.(\d+)\.`)

// takesNewerFields reports whether the client can be sent fields that the open server's document
// lacks. Svix's older Go client fails on a field that it does not know, and no client before
// 1.60 has a use for them.
func (r *request) takesNewerFields() bool {
	match := firstVersionClient.FindStringSubmatch(r.http.UserAgent())
	if match == nil {
		return true
	}
	minor, _ := strconv.Atoi(match[1]) // Too many digits give the greatest number.
	return minor >= 60
}
