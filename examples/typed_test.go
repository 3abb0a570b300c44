package examples

import (
	"io"
	"net/http"
	"os/exec"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const typedPage = "docs/customers/typed-receivers.md"

// typedCatalog has the type that the page's receivers handle, and others that generators find hard.
var typedCatalog = []*redialv1.EventType{
	{Name: "invoice.paid", Schema: `{"type":"object","required":["invoice","lines"],
		"properties":{"invoice":{"type":"integer"},"lines":{"type":"array","items":{"$ref":"#/$defs/line"}}},
		"$defs":{"line":{"type":"object","required":["sku","price"],"properties":{"sku":{"type":"string"},"price":{"type":"number"}}}}}`},
	{Name: "invoice_paid", Deprecated: true, Description: "Ends a comment: */\nand a line."},
	{Name: "3ds/tree[moved]", Schema: `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","additionalProperties":false,
		"properties":{"parent":{"$ref":"#"},"at":{"type":"array","items":[{"type":"number"},{"$ref":"#/definitions/unit"}],"additionalItems":false},
			"note":{"type":["string","null"]},"anything":true,"same":{"$ref":"#/properties/note"},"big":{"type":"integer","maximum":9007199254740993}},
		"definitions":{"unit":{"type":"string","enum":["m","km"]}}}`},
}

func TestTheOpenAPIFileLeadsToTypedReceivers(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	env := testenv.New(t, func(c *app.Config) { c.PublicCatalog = true })
	for _, eventType := range typedCatalog {
		testenv.Call(t, env.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: eventType})
	}
	res, err := http.Get(env.URL + "/portal/reference/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	document, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}

	for language, files := range map[string]struct{ source, program string }{"go": {"main.go", "./receiver"}, "typescript": {"main.ts", "node main.js"}} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			if language == "typescript" {
				testenv.Program(t, "npm")
			}
			project := t.TempDir()
			shell := func(commands string) *exec.Cmd {
				cmd := command(project, "sh", "-euc", commands)
				cmd.Env = append(cmd.Environ(), "PORT=0", "WEBHOOK_SECRET="+secret,
					"npm_config_prefer_offline=true", "npm_config_audit=false", "npm_config_fund=false")
				return cmd
			}
			writeFile(t, project, "openapi.json", string(document))
			testenv.Run(t, shell(example(t, typedPage, language+"-generate")))
			writeFile(t, project, files.source, example(t, typedPage, language+"-receiver"))
			testenv.Run(t, shell(example(t, typedPage, language+"-build")))
			receiver := testenv.Start(t, shell("exec "+files.program))

			env.CreateOrganization(language)
			url := receiver.WaitForOutput(`listening on (\S+)\n`)[1]
			env.CreateWebhook(language, url, func(req *redialv1.CreateWebhookRequest) { req.Secret = secret })
			testenv.Call(t, env.Events.PublishEvent, &redialv1.PublishEventRequest{
				OrganizationId: language, Type: "invoice.paid", Data: `{"invoice":42,"lines":[{"sku":"tea","price":1.10}]}`,
			})
			receiver.WaitForOutput(`invoice 42: tea for 1\.10\n`)
		})
	}
}
