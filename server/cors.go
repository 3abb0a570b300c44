package server

import (
	"net/http"
	"time"

	connectcors "connectrpc.com/cors"
	"github.com/rs/cors"
)

// preflightLifetime is the longest for which Chromium keeps the answer to a preflight.
const preflightLifetime = 2 * time.Hour

// allowOrigins lets the pages of some origins call the API from a browser. A page has
// to send its token itself: cookies are not allowed, and the API reads none.
func allowOrigins(origins []string, api http.Handler) http.Handler {
	if len(origins) == 0 {
		return api // To the library, an empty list means every origin.
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: connectcors.AllowedMethods(),
		AllowedHeaders: append(connectcors.AllowedHeaders(), "Authorization", "Traceparent", "Tracestate", "Baggage"),
		ExposedHeaders: append(connectcors.ExposedHeaders(), "Retry-After"),
		MaxAge:         int(preflightLifetime.Seconds()),
	}).Handler(api)
}
