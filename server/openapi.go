package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/gen/openapi"
)

// serveOpenAPI needs no token, since the document is the same on every server.
func serveOpenAPI(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(openapi.Document))
}
