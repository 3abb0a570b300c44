// Package jsontext turns an event's data into JSON text.
package jsontext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Of returns the text that receivers get for an event's data. Its errors name the field.
func Of(data any) (string, error) {
	switch data := data.(type) {
	case nil:
		return "{}", nil
	case []byte:
		return "", errors.New("data: a []byte would be sent as base64; convert it to json.RawMessage if it holds JSON")
	case json.RawMessage:
		if !utf8.Valid(data) { // Protobuf could not carry it to the server, which checks the rest.
			return "", errors.New("data: is not valid UTF-8; encode it as UTF-8")
		}
		return string(data), nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return "", fmt.Errorf("data: %w", err)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}
