package server

import (
	"cmp"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	defaultPageSize = 50
	// What a row costs beyond its own size, and a response beyond its rows.
	rowOverhead      = 8
	responseOverhead = 128
)

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// paginate answers a request for a page. Fetch reads rows, key returns the place
// of one in the list, and pack converts it. The token is the last row's key, so a
// row that is added meanwhile shifts nothing.
func paginate[Row any, Message proto.Message](
	req pageRequest,
	fetch func(webhook.Page) ([]Row, error),
	key func(Row) string,
	pack func(Row) Message,
) (messages []Message, nextPageToken string, err error) {
	after, err := unpackPageToken(req)
	if err != nil {
		return nil, "", err
	}
	size := cmp.Or(req.GetPageSize(), defaultPageSize)
	// One row more tells whether there is another page.
	rows, err := fetch(webhook.Page{Limit: size + 1, After: after})
	if err != nil {
		return nil, "", err
	}

	room := webhook.MaxPageBytes - responseOverhead
	for i, row := range rows {
		message := pack(row)
		room -= proto.Size(message) + rowOverhead
		if i == int(size) || (room < 0 && i > 0) {
			return messages, packPageToken(key(rows[i-1])), nil
		}
		messages = append(messages, message)
	}
	return messages, "", nil
}

func packPageToken(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

func unpackPageToken(req pageRequest) (key string, _ error) {
	decoded, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	key = string(decoded)
	if err != nil || !utf8.ValidString(key) || strings.ContainsRune(key, 0) {
		return "", webhook.BadPageToken()
	}
	return key, nil
}
