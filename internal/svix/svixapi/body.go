package svixapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/redial-webhooks/redial/internal/svix/wire"
)

// maxValueBytes bounds a value that is decoded, since a long list of empty items decodes to
// many times its size. Redial's limits on those fields are all lower.
const maxValueBytes = 256 << 10

// fields says what becomes of each member of a JSON object. A value is a pointer to decode into,
// which null sets to zero, or an [unsupported].
type fields map[string]any

// A rawJSON takes a value as it was written. For null it is empty.
type rawJSON string

// A longString takes a string of any length.
type longString string

// unsupported refuses a field, unless it is empty or has the value that Svix's clients give it by themselves.
type unsupported struct{ why, byDefault string }

// read is [request.decode] for a request that may go on to wait, as for a receiver. It gives back
// the memory for decoding.
func (r *request) read(into fields, required ...string) (given map[string]bool, _ error) {
	given, err := r.decode(into, required...)
	return given, cmp.Or(err, r.call.Decoded(len(r.body)))
}

// decode reads the request's body, and returns the names of the fields that it has.
func (r *request) decode(into fields, required ...string) (given map[string]bool, _ error) {
	body := bytes.TrimSpace(r.body)
	if len(body) == 0 {
		body = []byte("{}")
	}
	// Unlike gjson, the standard library bounds the depth.
	if !utf8.Valid(body) || !json.Valid(body) {
		return nil, invalid("is not JSON in UTF-8", "body")
	}
	return readObject(rawJSON(body), into, required, "body")
}

func readObject(text rawJSON, into fields, required []string, place ...string) (given map[string]bool, _ error) {
	object := gjson.Parse(string(text))
	if !object.IsObject() {
		return nil, invalid("must be a JSON object", place...)
	}
	given = make(map[string]bool)
	for name, value := range object.ForEach {
		err := readValue(value, into[name.Str])
		switch {
		case given[name.Str]:
			err = errors.New("is given twice")
		case value.Type == gjson.Null && slices.Contains(required, name.Str):
			err = errors.New("is required")
		}
		if err != nil {
			return nil, invalid(err.Error(), append(place, name.Str)...)
		}
		given[name.Str] = true
	}
	for _, name := range required {
		if !given[name] {
			return nil, invalid("is required", append(place, name)...)
		}
	}
	return given, nil
}

func readValue(value gjson.Result, into any) error {
	switch into := into.(type) {
	case nil:
		return errors.New("is not a field that Redial knows here; leave it out")
	case unsupported:
		if value.Raw != into.byDefault && !isEmpty(value) {
			return errors.New("is not supported by Redial: " + into.why)
		}
		return nil
	case *longString:
		if value.Type != gjson.String {
			return errors.New("must be a string")
		}
		*into = longString(value.Str)
		return nil
	case *rawJSON:
		if value.Type != gjson.Null {
			*into = rawJSON(value.Raw)
		}
		return nil
	}
	if len(value.Raw) > maxValueBytes {
		return errors.New("is too long")
	}
	reflect.ValueOf(into).Elem().SetZero()
	if json.Unmarshal([]byte(value.Raw), into) != nil {
		return errors.New("must be " + describe(into))
	}
	return nil
}

func isEmpty(value gjson.Result) bool {
	return value.Type == gjson.Null || value.Type == gjson.JSON && strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
}

func describe(into any) string {
	switch into.(type) {
	case *string:
		return "a string"
	case *bool:
		return "true or false"
	case *[]string:
		return "a list of strings"
	case *float64:
		return "a number"
	case **int32:
		return "a whole number"
	case **time.Time:
		return "a time such as 2030-01-31T12:00:00Z"
	}
	return "an object of strings"
}

var uidForm = regexp.MustCompile(`^[a-zA-Z0-9_.-]*$`)

// checkUID refuses a name that Svix would, or that could be taken for an id with one of the prefixes.
func checkUID(field, uid string, prefixes ...string) error {
	if !uidForm.MatchString(uid) {
		return invalid("may have only letters, digits, -, _ and .", "body", field)
	}
	for _, prefix := range prefixes {
		if strings.HasPrefix(uid, prefix) {
			return invalid("may not begin with "+prefix+", as ids do", "body", field)
		}
	}
	return nil
}

// requestKey is where the metadata of something with a uid has the [request.keyDigest] of the
// request that made it. That tells a repeat of the request from another that wants the same uid.
const requestKey = "svix_request"

// ownKeys are the keys of Redial's metadata that are not part of the metadata in Svix's API.
var ownKeys = []string{wire.ApplicationIDKey, wire.EndpointUIDKey, requestKey}

// visible returns stored metadata without [ownKeys]. It is never nil.
func visible(stored map[string]string) map[string]string {
	shown := make(map[string]string, len(stored))
	maps.Copy(shown, stored)
	for _, key := range ownKeys {
		delete(shown, key)
	}
	return shown
}

// withOwnKeys returns the metadata to store: the caller's, and the values that own has for [ownKeys].
func withOwnKeys(given, own map[string]string) (map[string]string, error) {
	stored := visible(given)
	if len(stored) < len(given) {
		return nil, invalid("may not have the keys "+strings.Join(ownKeys, ", "), "body", "metadata")
	}
	for _, key := range ownKeys {
		if own[key] != "" {
			stored[key] = own[key]
		}
	}
	return stored, nil
}
