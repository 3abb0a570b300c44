package portal

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
)

// largestPage is the most rows that the API lists at once.
const largestPage = 1000

// tokenKey finds the visitor's token in a context.
type tokenKey struct{}

func clientsOf(api http.Handler) (redialv1connect.WebhookServiceClient, redialv1connect.EventServiceClient) {
	const base = "http://portal.invalid" // It is never dialled.
	client, uncompressed := inProcess{api}, connect.WithAcceptCompression("gzip", nil, nil)
	return redialv1connect.NewWebhookServiceClient(client, base, uncompressed),
		redialv1connect.NewEventServiceClient(client, base, uncompressed)
}

// inProcess is an HTTP client that calls a handler, as the visitor whose token is in the
// request's context.
type inProcess struct{ api http.Handler }

func (c inProcess) Do(req *http.Request) (*http.Response, error) {
	token, _ := req.Context().Value(tokenKey{}).(string) // Without one, the API refuses.
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	if req.Body == nil {
		req.Body = http.NoBody // A handler may count on a body.
	}
	defer req.Body.Close()

	answer := &recorder{status: http.StatusOK, header: make(http.Header)}
	c.api.ServeHTTP(answer, req)
	return &http.Response{
		Status:     http.StatusText(answer.status),
		StatusCode: answer.status,
		Header:     answer.header,
		Body:       io.NopCloser(&answer.Buffer),
		Request:    req,
	}, nil
}

type recorder struct {
	bytes.Buffer
	status int
	header http.Header
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }

func (v *visit) getWebhook(ctx context.Context, id string) (*redialv1.Webhook, error) {
	res, err := v.webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: id})
	return res.GetWebhook(), err
}

// allPages gathers a whole list, given a function that fetches one page of it.
func allPages[Row any](list func(pageToken string) (rows []Row, next string, err error)) ([]Row, error) {
	var all []Row
	for token := ""; ; {
		rows, next, err := list(token)
		if all = append(all, rows...); err != nil || next == "" {
			return all, err
		}
		token = next
	}
}

// isGone reports whether a row that was just listed has since been deleted.
func isGone(err error) bool { return connect.CodeOf(err) == connect.CodeNotFound }
