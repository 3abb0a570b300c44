package server

import (
	"io"
	"mime"
	"net/http"
)

func mediaType(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

// explainForms answers the commonest slip with curl, -d for --json, to which Connect
// would give a bare 415.
func explainForms(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") != "application/x-www-form-urlencoded" {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnsupportedMediaType)
		_, _ = io.WriteString(w, `{"code":"invalid_argument","message":"Content-Type: must be application/json; with curl, use --json in place of -d"}`)
	})
}

// answerAccepted turns a plain JSON caller's 200 into 202. A generated client, which
// names its protocol, takes any status but 200 for an error.
func answerAccepted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mediaType(r) == "application/json" && r.Header.Get("Connect-Protocol-Version") == "" {
			w = &acceptedWriter{ResponseWriter: w}
		}
		next.ServeHTTP(w, r)
	})
}

type acceptedWriter struct {
	http.ResponseWriter
	wroteHeader bool
}

func (w *acceptedWriter) WriteHeader(status int) {
	if status == http.StatusOK {
		status = http.StatusAccepted
	}
	w.wroteHeader = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *acceptedWriter) Write(body []byte) (int, error) {
	if !w.wroteHeader {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(body)
}
