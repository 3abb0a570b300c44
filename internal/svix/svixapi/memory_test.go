package svixapi_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// newMeasuredScene returns a scene of one node, and a function that reads a series of its metrics.
func newMeasuredScene(t *testing.T) (s *scene, figure func(series string) int) {
	t.Helper()
	env := testenv.New(t, func(c *app.Config) { c.SvixAPI, c.MetricsListen = true, "127.0.0.1:0" })
	return &scene{Env: env, t: t, proxy: must(url.Parse(env.URL))}, func(series string) int {
		res, err := http.Get(env.Node.MetricsURL)
		if err != nil {
			t.Error(err)
			return 0
		}
		defer res.Body.Close()
		text := regexp.MustCompile(regexp.QuoteMeta(series) + ` (\S+)`).FindSubmatch(must(io.ReadAll(res.Body)))[1]
		return int(must(strconv.ParseFloat(string(text), 64)))
	}
}

func TestLargeExamplesDoNotMakeAListReadTheCatalogAgain(t *testing.T) {
	t.Parallel()
	s, figure := newMeasuredScene(t)
	const types, reads = 12, `redial_api_calls_total{code="ok",method="ListEventTypes"}`
	for i := range types {
		s.call(201, "PUT /event-type/large"+strconv.Itoa(i), `{"description":"","schemas":{"1":{"examples":[{"a":"`+strings.Repeat("x", 200<<10)+`"}]}}}`)
	}

	before := figure(reads)
	expect(t, "the types listed", len(s.call(200, "GET /event-type", "").Get("data").Array()), types)
	expect(t, "the reads of the catalog", figure(reads)-before, 1)
}

func TestARequestThatWaitsKeepsMemoryForWhatItHasReadAndNoneForDecoding(t *testing.T) {
	t.Parallel()
	s, figure := newMeasuredScene(t)
	receiver := testenv.NewReceiver(t)
	usedIn := func(budget string) int { return figure(`redial_memory_held_bytes{budget="` + budget + `"}`) }
	const exampleBytes = 200 << 10
	s.call(201, "PUT /app/acme", `{"name":"Acme"}`)
	s.call(201, "PUT /app/acme/endpoint/main", `{"url":"`+receiver.URL+`"}`)
	s.call(201, "PUT /event-type/large", `{"description":"","schemas":{"1":{"examples":[{"a":"`+strings.Repeat("x", exampleBytes)+`"}]}}}`)
	s.Within(testenv.Patience, "the last answer's memory to be given back", func() bool { return usedIn("transfers") == 0 })

	receiver.Handle(func(http.ResponseWriter, *http.Request) {
		expect(t, "the memory for decoding", usedIn("work"), 0)
		expect(t, "whether the example is counted", usedIn("transfers") > exampleBytes, true)
	})
	s.call(200, "POST /app/acme/endpoint/main/send-example", `{"eventType":"large"`+strings.Repeat(" ", 32<<10)+"}")
	expect(t, "the examples sent", len(receiver.Requests()), 1)
}
