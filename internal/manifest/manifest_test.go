package manifest_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/manifest"
)

func getenv(name string) string {
	return map[string]string{"TOKEN": "hunter2-hunter2", "LIMIT": "5"}[name]
}

// canonical reads a file that must have no faults, and returns it in one spelling.
func canonical(t *testing.T, text string) string {
	t.Helper()
	file, faults := manifest.Read([]byte(text), getenv)
	written, err := file.JSON()
	if len(faults) > 0 || err != nil {
		t.Fatalf("got the faults %v and the error %v in:\n%s", faults, err, text)
	}
	return strings.Join(strings.Fields(string(written)), "")
}

func TestAFileMeansTheSameHoweverItIsWritten(t *testing.T) {
	const want = `{"policies":[{"name":"007","retry_delays":["1m30s","3d"],"retry_statuses":["429"],"notify_degraded":true}],` +
		`"event_types":[{"name":"a.b","example":"{\"n\":1.10,\"on\":\"2026-12-25\",\"ok\":[true,null]}"}],"organizations":[],` +
		`"webhooks":[{"id":"1.10","description":"😀/x","headers":{"X-On":"true"},"max_in_flight":5}]}`
	const plain = `
policies:
  - name: "007"
    retry_delays: [90s, 72h]
    retry_statuses: ["429"]
    notify_degraded: true
event_types:
  - name: a.b
    example: '{"n":1.10,"on":"2026-12-25","ok":[true,null]}'
webhooks:
  - id: "1.10"
    description: 😀/x
    headers: {X-On: "true"}
    max_in_flight: 5
`
	for name, text := range map[string]string{
		"plain":    plain,
		"CRLF":     strings.ReplaceAll(plain, "\n", "\r\n"),
		"YAML 1.2": strings.ReplaceAll("# Ours.\n%YAML 1.2 # Current.\n\n%TAG !e! tag:e,2000:\n---\n$schema: x.json\n...\n%YAML 1.2\n---"+plain, "\n", "\r\n"),
		"loosely typed": `
policies: [{name: 007, retry-delays: [1.5 min, 3 Days], retry_statuses: 429, notifyDegraded: Yes, jitter: ~}]
organizations:
eventTypes: [{name: a.b, example: {n: 1.10, on: 2026-12-25, ok: [True, ~]}}]
webhooks: [{id: 1.10, description: 😀/x, headers: {X-On: true}, max_in_flight: "${LIMIT}"}]`,
		"anchors and documents": `---
x-shared:
  - &base {headers: {X-On: "true"}, max_in_flight: 9}
  - &more {description: 😀/x, headers: {X-Lost: "1"}}
webhooks:
  - <<: [*base, *more]
    id: "1.10"
    max_in_flight: 5.0
---
# Nothing here.
---
policies: [{name: "007", retry_delays: [1m30s, 259200s], retry_statuses: ["429"], notify_degraded: on}]
event_types: [{name: a.b, example: {"n": 1.10, "on": "2026-12-25", "ok": [true, null]}}]
...
`,
		"JSON": `{
	"policies": [{"name": "007", "retryDelays": ["90s", "259200s"], "retryStatuses": [429], "notifyDegraded": true}],
	"eventTypes": [{"name": "a.b", "example": {"n": 1.10, "on": "2026-12-25", "ok": [true, null]}}],
	"webhooks": [{"id": 1.10, "description": "\ud83d\ude00\/x", "headers": {"X-On": true}, "maxInFlight": "5", "filter": null}]
}`,
	} {
		if got := canonical(t, text); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

func TestAFaultIsNamedByItsLine(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("x-0: &a0 " + strings.Repeat("x", 1000) + "\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&bomb, "x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for _, c := range []struct {
		text    string
		line    int
		problem string
	}{
		{"webhooks:\n  - id: a\n    url: x\n  - id: b\n   url: y\n  - id: c\n", 5, "not valid YAML"},
		{"webhooks:\n  - id: a\n\turl: x\n", 3, "spaces, not tabs"},
		{"webhooks:\n  - id: a\n    events: [*]\n", 3, "in quotes"},
		{"webhooks:\n  - id: a\n    headers: {A: ${TOKEN}}\n", 3, "in quotes"},
		{"webhooks:\n  - id: a\n  - *absent\n", 3, "unknown anchor"},
		{"webhooks:\n  - id: a\n    description: caf\xe9 noir\n", 3, "save the file as UTF-8"},
		{"{\"webhooks\": [\n{\"description\": \"caf\xe9\"}]}", 2, "save the file as UTF-8"},
		{"{\"webhooks\": [\n{\"id\": \"a\"}\n{\"id\": \"b\"}]}", 3, "not valid JSON"},
		{"{\"webhooks\": [\n{\"id\": \"a\",\n\"uri\": 1}]}", 3, `"uri" is not a field here`},
		{"webhooks:\u00a0\n  - id: a\n", 1, "no-break space"},
		{"// Ours.\n{\n\"webhooks\": []}", 1, "a comment begins with #"},
		{"webhooks:\n  - id: \"a\n    url: x\n  - id: b\n", 2, "not valid YAML"},
		{"webhooks:\n  - id: a\n    url\n\n    filter: x\n", 3, "not valid YAML"},
		{"webhooks:\n  - id: a\n    url: x\x00\n", 3, "save the file as UTF-8"},
		{"webhooks:\n  - id: a\n    secret: &Kx9pq77zz\n    url: x\n", 3, "begins with &"},
		{"- id: a\n", 1, "must be a mapping"},
		{"webhooks: []\n---\nhooks: []\n", 3, `"hooks" is not a part`},
		{"webhooks:\n  id: a\n", 1, "must be a list"},
		{"webhooks:\n  - url: a\n    url: b\n", 3, "also on line 2"},
		{"webhooks:\n  - rate_limit: 1\n    rateLimit: 2\n", 3, "given twice"},
		{"webhooks:\n  - id: a\n    filter: !has(data.x) && true\n", 3, "takes for a tag"},
		{"webhooks:\n  - id: a\n    filter: !data.test\n", 3, "takes for a tag"},
		{"webhooks:\n  - id: a\n    filter: ! data.test\n", 3, "takes for a tag"},
		{"webhooks:\n  - id: a\n    secret: #Kx9!pq77zz\n    url: x\n", 3, "begins with #"},
		{"webhooks:\n  - id: a\n    headers:\n      X-Token: #abc\n", 4, "begins with #"},
		{"webhooks:\n  - id: a\n    ordered: maybe\n", 3, "neither true nor false"},
		{"webhooks:\n  - id: a\n    rate_limit: 1,5\n", 3, "not a number"},
		{"webhooks:\n  - id: a\n    max_in_flight: 1.5\n", 3, "not a whole number"},
		{"webhooks:\n  - id: a\n    max_in_flight: ${TOKEN}\n", 3, "max_in_flight: ${TOKEN} is not a whole number"},
		{"webhooks:\n  - headers:\n      A: b\n      C: ${ABSENT}\n", 4, "ABSENT is empty or not set"},
		{"webhooks:\n  - secret: ${TOKEN:-x}\n", 2, "begins no variable"},
		{"webhooks:\n  - secret: $ACME_SECRET\n", 2, "write ${NAME} for a variable, or ${$} for a dollar sign"},
		{"webhooks:\n  - secret: whsec_$SECRET\n", 2, "no braces"},
		{"webhooks:\n  - headers:\n      Authorization: Bearer $token\n", 3, "no braces"},
		{"webhooks:\n  - url: https://ann:$PASSWORD@example.com/\n", 2, "no braces"},
		{"webhooks:\n  - kafka:\n      password: $(PASSWORD)\n", 3, "no braces"},
		{"policies:\n  - retry_delays:\n      - 5s\n      - 30\n", 4, `retry_delays[1]: "30" is not a duration`},
		{"policies:\n  - pause_rules:\n      - failing_for: 1M\n", 3, "not a duration"},
		{"x-a: &a\n  b: *a\n", 2, "inside its own anchor"},
		{bomb.String(), 6, "over the limit"},
	} {
		_, faults := manifest.Read([]byte(c.text), getenv)
		if len(faults) != 1 || faults[0].Line != c.line || !strings.Contains(faults[0].Problem, c.problem) {
			t.Errorf("%.200q: got %v, want line %d and %q", c.text, faults, c.line, c.problem)
		}
	}
}

func TestADollarThatBeginsNoVariableStays(t *testing.T) {
	file, faults := manifest.Read([]byte(`
webhooks:
  - url: https://example.com/$batch?$filter=a
    description: Costs $USD
    secret: ${$}ACME_SECRET
    kafka: {username: $ConnectionString, password: pa$$word}`), getenv)
	want := &redialv1.CreateWebhookRequest{
		Url: "https://example.com/$batch?$filter=a", Description: "Costs $USD", Secret: "$ACME_SECRET",
		Kafka: &redialv1.KafkaSettings{Username: "$ConnectionString", Password: "pa$$word"},
	}
	if got := file.Webhooks[0].Settings; len(faults) > 0 || !proto.Equal(got, want) {
		t.Errorf("got %v and the faults %v, want %v", got, faults, want)
	}
}

// Customers write these texts, so none may turn into syntax, a comment or a variable.
func TestWhatIsWrittenIsReadBackExactly(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"${TOKEN}", "$TOKEN", "$token", "${$}", "$", "${", "}", " ", "\n", "\t", "\r", "\u0085", "\u2028", "\ufeff", "<<", "#", ": ", "- ", "null", "~", "1e3", "no", "!", "&a", "*", "'", `"`, "---", "a\nb", "\n  c",
	}))
	text := rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		want := manifest.NewEntry(&redialv1.CreateWebhookRequest{
			Url:         text.Draw(t, "url"),
			Description: text.Draw(t, "description"),
			Events:      rapid.SliceOfN(text, 0, 3).Draw(t, "events"),
			Metadata:    rapid.MapOfN(text, text, 0, 5).Draw(t, "metadata"),
			RateLimit:   rapid.Float64Range(0, 1e6).Draw(t, "rate"),
		}, "headers")
		want.Comments = []string{text.Draw(t, "comment")}
		file := &manifest.File{Webhooks: []*manifest.Entry{want}}
		for _, write := range []func() ([]byte, error){file.YAML, file.JSON} {
			written, err := write()
			read, faults := manifest.Read(written, getenv)
			if err != nil || len(faults) > 0 || read.Len() != 1 {
				t.Fatalf("got the error %v and the faults %v in:\n%s", err, faults, written)
			}
			if got := read.Webhooks[0]; !proto.Equal(got.Settings, want.Settings) || !maps.Equal(got.Given, want.Given) {
				t.Fatalf("got %v, want %v, from:\n%s", got.Settings, want.Settings, written)
			}
		}
	})
}

func TestTextAndNumbersKeepTheirKindInAnExample(t *testing.T) {
	const want = `{"zip":"12345","ok":"true","n":1e400}`
	for _, example := range []string{want, `{zip: "12345", ok: 'true', n: 1e400}`} {
		file, faults := manifest.Read([]byte(`{"event_types": [{"example": `+example+`}]}`), getenv)
		if got := file.EventTypes[0].Settings.(*redialv1.EventType).GetExample(); got != want {
			t.Errorf("%s: got %s and the faults %v", example, got, faults)
		}
		if got, faults := manifest.ToJSON([]byte(example)); string(got) != want {
			t.Errorf("%s: as a document, got %s and the faults %v", example, got, faults)
		}
	}
}
