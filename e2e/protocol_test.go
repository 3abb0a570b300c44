package e2e

import (
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// h2cClient speaks HTTP/2 without TLS, as gRPC's own clients do.
func h2cClient(t *testing.T) *http.Client {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	client := &http.Client{Transport: &http.Transport{Protocols: protocols}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// An adminClient adds the admin key to each request.
type adminClient struct{ *http.Client }

func (c adminClient) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+testenv.AdminKey)
	return c.Client.Do(req)
}

func TestOnePortSpeaksEveryProtocol(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	http1, http2 := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, h2cClient(t)

	for name, tc := range map[string]struct {
		client *http.Client
		option connect.ClientOption
	}{
		"Connect":           {http1, connect.WithClientOptions()},
		"Connect over h2c":  {http2, connect.WithSendGzip()},
		"Connect with JSON": {http1, connect.WithProtoJSON()},
		"Connect with GET":  {http1, connect.WithHTTPGet()},
		"gRPC":              {http2, connect.WithGRPC()},
		"gRPC-Web":          {http1, connect.WithGRPCWeb()},
	} {
		events := redialv1connect.NewEventServiceClient(adminClient{tc.client}, s.URL, tc.option)
		webhooks := redialv1connect.NewWebhookServiceClient(adminClient{tc.client}, s.URL, tc.option)
		anonymous := redialv1connect.NewEventServiceClient(tc.client, s.URL, tc.option)

		id := testenv.Call(t, events.PublishEvent, keyedEvent(name, fragileData[0])).GetEventId()
		expect(t, name+": data", testenv.Call(t, events.GetEvent, &redialv1.GetEventRequest{EventId: id}).GetEvent().GetData(), fragileData[0])
		expectSet(t, name+": requests", s.awaitArrivals(1), id)
		testenv.Call(t, webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook})
		expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, events.PublishEvent, keyedEvent(name, `{}`)), "IdempotencyKeyReused")
		testenv.Refused(t, connect.CodeUnauthenticated, anonymous.GetEvent, &redialv1.GetEventRequest{EventId: id})
	}
}

func TestReflectionDescribesEveryServiceWithAllItsImports(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	stream := grpcreflect.NewClient(h2cClient(t), env.URL, connect.WithGRPC()).NewStream(t.Context())
	defer stream.Close()

	services, err := stream.ListServices()
	expect(t, "listing", err, nil)
	expectSet(t, "services", column(services, func(name protoreflect.FullName) string { return string(name.Name()) }),
		"EventService", "OperationsService", "OrganizationService", "PolicyService", "WebhookService", "Health")

	var files []*descriptorpb.FileDescriptorProto
	for _, service := range services {
		found, err := stream.FileContainingSymbol(service)
		expect(t, "asking for "+string(service), err, nil)
		for _, file := range found {
			if !slices.ContainsFunc(files, func(known *descriptorpb.FileDescriptorProto) bool { return known.GetName() == file.GetName() }) {
				files = append(files, file)
			}
		}
	}
	_, err = protodesc.NewFiles(&descriptorpb.FileDescriptorSet{File: files})
	expect(t, "linking the files", err, nil)
}

func TestHealthChecksNeedNoToken(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	health := grpchealth.NewClient(h2cClient(t), env.URL, connect.WithGRPC())

	for _, service := range []string{"", redialv1connect.WebhookServiceName} {
		expect(t, "gRPC health of "+service, testenv.Call(t, health.Check, &grpchealth.CheckRequest{Service: service}).Status, grpchealth.StatusServing)
	}
	testenv.Refused(t, connect.CodeNotFound, health.Check, &grpchealth.CheckRequest{Service: "redial.v1.Nothing"})
	for _, path := range []string{"/healthz", "/readyz"} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, env.URL+path, nil)
		expect(t, "making a request", err, nil)
		expect(t, path, fetchAnswer(t, req).status, http.StatusOK)
	}
}
