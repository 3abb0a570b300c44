package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// fromOrigin makes a request with the headers that a browser would add for a page.
func fromOrigin(t *testing.T, origin, method, url string) curlAnswer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Origin", origin)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodOptions {
		req.Header.Set("Access-Control-Request-Method", http.MethodPost)
		req.Header.Set("Access-Control-Request-Headers", "authorization,connect-protocol-version,content-type,x-grpc-web,x-user-agent")
	}
	return fetchAnswer(t, req)
}

func TestBrowsersMayCallTheAPIOnlyFromTheListedOrigins(t *testing.T) {
	t.Parallel()
	const allowOrigin, call = "Access-Control-Allow-Origin", "/redial.v1.WebhookService/ListWebhooks"
	_, api := testenv.Serve(t, testenv.EmptyDatabase(t), "REDIAL_CORS_ORIGINS=https://App.example.com/, https://*.preview.example.com")

	for _, origin := range []string{"https://app.example.com", "https://a.preview.example.com"} {
		preflight := fromOrigin(t, origin, http.MethodOptions, api.URL+call)
		expect(t, "the preflight's status", preflight.status, http.StatusNoContent)
		expect(t, "the preflight's origin", preflight.header.Get(allowOrigin), origin)
		expect(t, "credentials", preflight.header.Get("Access-Control-Allow-Credentials"), "")

		refusal := fromOrigin(t, origin, http.MethodPost, api.URL+call)
		expect(t, "the status of a call with no token", refusal.status, http.StatusUnauthorized)
		expect(t, "the refusal's origin", refusal.header.Get(allowOrigin), origin)
		expectMention(t, refusal.header.Get("Access-Control-Expose-Headers"), "Grpc-Status", "Retry-After")
	}
	for what, answer := range map[string]curlAnswer{
		"another origin":        fromOrigin(t, "https://app.example.com.example.org", http.MethodOptions, api.URL+call),
		"the portal":            fromOrigin(t, "https://app.example.com", http.MethodGet, api.URL+"/portal/webhooks"),
		"a server with no list": fromOrigin(t, "https://app.example.com", http.MethodOptions, testenv.New(t).URL+call),
	} {
		expect(t, "the origin allowed for "+what, answer.header.Get(allowOrigin), "")
	}
}
