package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// untilTaken repeats a call for as long as it is refused in the way that the SDKs retry.
func untilTaken(call func() error) error {
	for {
		err := call()
		if refusal, ok := errors.AsType[*connect.Error](err); !ok || refusal.Code() != connect.CodeUnavailable || refusal.Meta().Get("Retry-After") == "" {
			return err
		}
	}
}

// A withToken is an HTTP client that sends a token, and that may hide a request's length.
type withToken struct {
	client  *http.Client
	token   string
	chunked bool
}

func (c withToken) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+c.token)
	if c.chunked {
		req.ContentLength = -1
	}
	return c.client.Do(req)
}

// oneHTTP2Connection returns a client whose calls all share a connection, as gRPC's do.
func oneHTTP2Connection(t *testing.T) *http.Client {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	client := &http.Client{Transport: &http.Transport{Protocols: &protocols, MaxConnsPerHost: 1}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func TestMemoryIsBoundedUnderManyLargeBatches(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	newCappedNode(t).publishLargeBatches(16)
}

// publishLargeBatches sends batches of 15 MiB all at once: plain, compressed, chunked and by gRPC.
func (n cappedNode) publishLargeBatches(batches int) {
	t := n.t
	admin := withToken{client: http.DefaultClient, token: testenv.AdminKey}
	clients := []redialv1connect.EventServiceClient{
		redialv1connect.NewEventServiceClient(admin, n.URL),
		redialv1connect.NewEventServiceClient(admin, n.URL, connect.WithSendGzip()),
		redialv1connect.NewEventServiceClient(withToken{http.DefaultClient, testenv.AdminKey, true}, n.URL),
		redialv1connect.NewEventServiceClient(withToken{client: oneHTTP2Connection(t), token: testenv.AdminKey}, n.URL, connect.WithGRPC()),
	}
	batch, data := new(redialv1.PublishEventsRequest), jsonOfSize(mebibyte)
	for range 15 {
		batch.Events = append(batch.Events, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", Data: data})
	}

	err := errors.Join(together(batches, func(i int) error {
		return untilTaken(func() error {
			_, err := clients[i%len(clients)].PublishEvents(t.Context(), batch)
			return err
		})
	})...)
	if err != nil {
		t.Error(err)
	}
}

func TestMemoryIsBoundedWhileReceiversHangOnLargeEvents(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	n := newCappedNode(t)
	const organizations, webhooks, window = 2, 110, 4 // A new webhook is sent four events at once.
	var arrived atomic.Int32
	hanging, answer := context.WithCancel(t.Context())
	defer answer()
	// Unlike a testenv.Receiver, this keeps nothing.
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if size, _ := io.Copy(io.Discard, r.Body); size > mebibyte {
			arrived.Add(1)
		}
		<-hanging.Done()
	}))
	t.Cleanup(receiver.Close)
	testenv.Call(t, n.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: scenePolicies["once"]})
	for i := range organizations {
		n.CreateOrganization(fmt.Sprint("slow", i))
	}
	data := jsonOfSize(mebibyte)
	for i := range webhooks {
		event := &redialv1.PublishEventRequest{OrganizationId: fmt.Sprint("slow", i%organizations), Type: fmt.Sprint("type", i), Data: data}
		n.CreateWebhook(event.GetOrganizationId(), receiver.URL, testenv.WithPolicy("once"),
			func(r *redialv1.CreateWebhookRequest) { r.Events = []string{event.GetType()} })
		testenv.Call(t, n.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: slices.Repeat([]*redialv1.PublishEventRequest{event}, window)})
	}

	n.publishLargeBatches(6)
	healthy := testenv.NewReceiver(t)
	n.CreateWebhook("acme", healthy.URL)
	n.Publish("acme", "a.b", "{}")
	healthy.WaitFor(1)
	testenv.Eventually(t, "every large event to arrive, while the others hang", func() bool { return arrived.Load() == webhooks*window })
}

func TestMemoryIsBoundedWhileFiltersParseLargeData(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	n := newCappedNode(t)
	n.CreateWebhook("acme", testenv.NewReceiver(t).URL, func(r *redialv1.CreateWebhookRequest) { r.Filter = "size(data) == 0" })
	// Parsed, each of these objects is a map of some hundred bytes.
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", Data: "[" + commaList(`{"":0}`, mebibyte/7-1) + "]"}

	err := errors.Join(together(12, func(int) error {
		return untilTaken(func() error {
			_, err := n.Events.PublishEvent(t.Context(), event)
			return err
		})
	})...)
	if err != nil {
		t.Error(err)
	}
}

// beginCall sends a call's headers and the first part of its body, and reads nothing.
func beginCall(t *testing.T, nodeURL, token, procedure string, length int, part string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(nodeURL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /redial.v1.%s HTTP/1.1\r\nHost: redial\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		procedure, token, length, part)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestMemoryIsBoundedWhileLargePagesAreNotRead(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	n := newCappedNode(t)
	// Quotation marks double in JSON, so a page is too large for the sockets' buffers.
	data := "[" + commaList(`""`, mebibyte/3-1) + "]"
	for range 4 {
		n.Publish("acme", "a.b", data)
	}
	var conns []net.Conn
	for range 60 {
		conns = append(conns, beginCall(t, n.URL, testenv.AdminKey, "EventService/ListEvents", 2, "{}"))
	}

	statuses := make([]int, len(conns))
	err := errors.Join(together(len(conns), func(i int) error {
		res, err := http.ReadResponse(bufio.NewReader(conns[i]), nil) //nolint:bodyclose // Closing would read the page.
		if err == nil {
			statuses[i] = res.StatusCode
		}
		return err
	})...)
	if err != nil {
		t.Fatal(err)
	}
	for _, status := range statuses {
		expect(t, "the call is answered or can be repeated", status == http.StatusOK || status == http.StatusServiceUnavailable, true)
	}
	n.Publish("acme", "a.b", "{}")
}

func TestMemoryIsBoundedWhileTheCatalogIsExported(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	n := newCappedNode(t)
	testenv.Call(t, n.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: "a.b", Example: "[" + commaList("0", mebibyte/4) + "]"}})

	err := errors.Join(together(10, func(int) error {
		return untilTaken(func() error {
			_, err := n.Events.ExportEventCatalog(t.Context(), &redialv1.ExportEventCatalogRequest{})
			return err
		})
	})...)

	expect(t, "the exports' errors", err, nil)
}

func TestAnExportThatGetsNoTurnIsToldToTryAgain(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.EmptyDatabase(t)
	_, api := testenv.Serve(t, database)
	export := func() error {
		_, err := api.Events.ExportEventCatalog(t.Context(), &redialv1.ExportEventCatalogRequest{})
		return err
	}
	db, answers := openSQLSession(t, database), make(chan error, 2)
	db.run(`BEGIN; LOCK TABLE redial.event_types`) // The export that has the turn then keeps it.
	for range cap(answers) {
		go func() { answers <- export() }()
	}

	expectMention(t, fmt.Sprint(<-answers), "unavailable", "no memory to spare")
	db.run(`COMMIT`)
	expect(t, "the export that had the turn", <-answers, nil)
	expect(t, "the next export", export(), nil)
}

// memoryWaiting reports whether a node's metrics show calls that wait for room to be read.
func memoryWaiting(t *testing.T, env *testenv.Env) bool {
	t.Helper()
	_, series := readPage(t, env.Node.MetricsURL)
	expectMention(t, series, `redial_memory_waiting{budget="transfers"}`)
	return !strings.Contains(series, `redial_memory_waiting{budget="transfers"} 0`)
}

func TestSlowUploadsDelayOnlyTheLargeCallsOfTheirOwnKey(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	env := testenv.New(t, withMetrics)
	env.CreateOrganization("acme")
	key := testenv.Call(t, env.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Name: "publisher", Scope: "publish"}).GetToken()
	var uploads []net.Conn
	for range 20 {
		uploads = append(uploads, beginCall(t, env.URL, testenv.AdminKey, publishMany, 16*mebibyte, strings.Repeat(" ", 20_000)))
	}
	testenv.Eventually(t, "uploads to wait", func() bool { return memoryWaiting(t, env) })

	data := jsonOfSize(mebibyte)
	batch := new(redialv1.PublishEventsRequest)
	for range 3 {
		batch.Events = append(batch.Events, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", Data: data})
	}
	env.Publish("acme", "a.b", "{}")
	env.Publish("acme", "a.b", data)
	testenv.Call(t, env.As(key).Events.PublishEvents, batch)

	refusal, _ := errors.AsType[*connect.Error](testenv.Refused(t, connect.CodeUnavailable, env.Events.PublishEvents, batch))
	expectMention(t, refusal.Message(), "memory", "try again")
	expect(t, "Retry-After", refusal.Meta().Get("Retry-After"), "1")

	for _, upload := range uploads {
		upload.Close()
	}
	testenv.Call(t, env.Events.PublishEvents, batch)
}

func TestASecondMessageInAGRPCCallIsRefusedUnread(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	emptyMessage := make([]byte, 5)
	req, err := http.NewRequest(http.MethodPost, env.URL+"/redial.v1.EventService/ListEvents", bytes.NewReader(bytes.Repeat(emptyMessage, 2)))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/grpc-web")
	res, err := withToken{client: http.DefaultClient, token: testenv.AdminKey}.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	expectMention(t, res.Header.Get("Grpc-Message"), "more than one message")
}
