package testenv

import (
	"context"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
)

// An API is the generated clients of one node, with one token. Its own methods are short
// forms of the calls that most tests begin with; they fail the test on an error.
type API struct {
	URL           string
	Events        redialv1connect.EventServiceClient
	Operations    redialv1connect.OperationsServiceClient
	Organizations redialv1connect.OrganizationServiceClient
	Policies      redialv1connect.PolicyServiceClient
	Webhooks      redialv1connect.WebhookServiceClient

	tb testing.TB
}

// NewAPI returns clients that call a node with a token.
func NewAPI(tb testing.TB, url, token string) *API {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}
	tb.Cleanup(client.CloseIdleConnections)
	bearer := connect.WithInterceptors(connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			req.Header().Set("Authorization", "Bearer "+token)
			return next(ctx, req)
		}
	}))
	return &API{
		URL:           url,
		Events:        redialv1connect.NewEventServiceClient(client, url, bearer),
		Operations:    redialv1connect.NewOperationsServiceClient(client, url, bearer),
		Organizations: redialv1connect.NewOrganizationServiceClient(client, url, bearer),
		Policies:      redialv1connect.NewPolicyServiceClient(client, url, bearer),
		Webhooks:      redialv1connect.NewWebhookServiceClient(client, url, bearer),
		tb:            tb,
	}
}

// As returns clients of the same node with another token.
func (a *API) As(token string) *API { return NewAPI(a.tb, a.URL, token) }

// Call makes a call that must succeed, as in Call(t, api.Events.GetEvent, request).
func Call[Req, Res any](tb testing.TB, rpc func(context.Context, *Req) (*Res, error), req *Req) *Res {
	tb.Helper()
	res, err := rpc(tb.Context(), req)
	if err != nil {
		tb.Fatalf("%T: %v", req, err)
	}
	return res
}

// Refused makes a call that must fail with a code, and returns the error.
func Refused[Req, Res any](tb testing.TB, code connect.Code, rpc func(context.Context, *Req) (*Res, error), req *Req) error {
	tb.Helper()
	_, err := rpc(tb.Context(), req)
	if err == nil || connect.CodeOf(err) != code {
		tb.Fatalf("%T: got error %v, want %v", req, err, code)
	}
	return err
}

// CreateOrganization creates an organization whose owner is owner@example.com.
func (a *API) CreateOrganization(id string, options ...func(*redialv1.CreateOrganizationRequest)) {
	a.tb.Helper()
	req := &redialv1.CreateOrganizationRequest{OrganizationId: id, OwnerEmails: []string{"owner@example.com"}}
	for _, option := range options {
		option(req)
	}
	Call(a.tb, a.Organizations.CreateOrganization, req)
}

// PutPolicy stores a policy with the given retry delays and nothing else.
func (a *API) PutPolicy(name string, delays ...time.Duration) {
	a.tb.Helper()
	policy := &redialv1.Policy{Name: name, NoRetries: len(delays) == 0}
	for _, delay := range delays {
		policy.RetryDelays = append(policy.RetryDelays, durationpb.New(delay))
	}
	Call(a.tb, a.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: policy})
}

// CreateWebhook creates a webhook for all events, and returns its id and its secret.
func (a *API) CreateWebhook(organizationID, url string, options ...func(*redialv1.CreateWebhookRequest)) (id, secret string) {
	a.tb.Helper()
	req := &redialv1.CreateWebhookRequest{OrganizationId: organizationID, Url: url, Events: []string{"*"}}
	for _, option := range options {
		option(req)
	}
	res := Call(a.tb, a.Webhooks.CreateWebhook, req)
	return res.GetWebhook().GetId(), res.GetSecret()
}

// WithPolicy is an option of [API.CreateWebhook].
func WithPolicy(name string) func(*redialv1.CreateWebhookRequest) {
	return func(req *redialv1.CreateWebhookRequest) { req.Policy = name }
}

// Webhook reads a webhook.
func (a *API) Webhook(id string) *redialv1.Webhook {
	a.tb.Helper()
	return Call(a.tb, a.Webhooks.GetWebhook, &redialv1.GetWebhookRequest{WebhookId: id}).GetWebhook()
}

// SetStatus pauses or resumes a webhook.
func (a *API) SetStatus(webhookID, status string) {
	a.tb.Helper()
	Call(a.tb, a.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: webhookID, Status: &status})
}

// Publish publishes an event, and returns its id.
func (a *API) Publish(organizationID, eventType, data string) string {
	a.tb.Helper()
	return Call(a.tb, a.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: organizationID, Type: eventType, Data: data}).GetEventId()
}

// Deliveries returns a webhook's newest 1,000 deliveries, newest first.
func (a *API) Deliveries(webhookID string) []*redialv1.Delivery {
	a.tb.Helper()
	return Call(a.tb, a.Webhooks.ListWebhookDeliveries, &redialv1.ListWebhookDeliveriesRequest{WebhookId: webhookID, PageSize: 1000}).GetDeliveries()
}

// Attempts returns a webhook's newest 1,000 attempts, newest first.
func (a *API) Attempts(webhookID string) []*redialv1.Attempt {
	a.tb.Helper()
	return Call(a.tb, a.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: webhookID, PageSize: 1000}).GetAttempts()
}
