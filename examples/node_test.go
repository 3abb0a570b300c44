package examples

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/redial-webhooks/redial/gen/openapi"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// mountFastify makes a module of the Fastify example in the docs.
const mountFastify = `
import { createHandler, type HandlerOptions } from "@redial-webhooks/sdk/receiver";
import type { FastifyInstance } from "fastify";

export async function mount(app: FastifyInstance, secret: string, store: HandlerOptions["store"]) {
%s}`

// This is not parallel, because packing builds the SDK anew.
func TestOtherPeoplesNodeTools(t *testing.T) {
	project := t.TempDir()
	if err := os.CopyFS(project, os.DirFS("testdata/node")); err != nil {
		t.Fatal(err)
	}
	installSDK(t, project)

	t.Run("the SDK works as CommonJS, in Jest, and under Express and Fastify", func(t *testing.T) {
		writeFile(t, project, "mount.ts", fmt.Sprintf(mountFastify, example(t, "docs/publishers/typescript-sdk.md", "fastify")))
		writeFile(t, project, "docs.test.ts", example(t, "docs/publishers/testing.md", "typescript"))
		testenv.Run(t, command(project, "node_modules/.bin/tsc",
			"--strict", "--skipLibCheck", "--esModuleInterop", "--module", "commonjs", "--target", "es2022", "sdk.test.ts", "docs.test.ts"))
		jest := command(project, "node_modules/.bin/jest", "--testTimeout=300000", "--cacheDirectory", t.TempDir(), "sdk.test.js", "docs.test.js")
		testenv.Run(t, withServer(jest, testenv.New(t).URL))
	})

	t.Run("the SDK works in other runtimes", func(t *testing.T) { testRuntimes(t, project) })

	t.Run("Postman imports the OpenAPI document, and its request works", func(t *testing.T) {
		writeFile(t, project, "openapi.json", openapi.Document)
		testenv.Run(t, command(project, "node_modules/.bin/openapi2postmanv2",
			"--spec", "openapi.json", "--output", "postman.json", "--options", "folderStrategy=Tags,parametersResolution=Example"))
		text, err := os.ReadFile(filepath.Join(project, "postman.json"))
		if err != nil {
			t.Fatal(err)
		}
		checkCollection(t, gjson.ParseBytes(text))
	})
}

func checkCollection(t *testing.T, collection gjson.Result) {
	t.Helper()
	items := collection.Get("item.#.item|@flatten")
	if got, want := len(items.Array()), len(gjson.Get(openapi.Document, "paths").Map()); got != want {
		t.Errorf("the collection has %d requests, want %d", got, want)
	}
	env := testenv.New(t)
	env.CreateOrganization("acme")
	fill := strings.NewReplacer("{{redialUrl}}", env.URL, "{{bearerToken}}", testenv.AdminKey).Replace
	request := items.Get(`#(name=="PublishEvent").request`)
	parts := []string{fill(collection.Get(`variable.#(key=="baseUrl").value`).Str)}
	for _, segment := range request.Get("url.path").Array() {
		parts = append(parts, segment.Str)
	}
	url := strings.Join(parts, "/")
	req, err := http.NewRequestWithContext(t.Context(), request.Get("method").Str, url, strings.NewReader(request.Get("body.raw").Str))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", request.Get(`header.#(key=="Content-Type").value`).Str)
	req.Header.Set("Authorization", "Bearer "+fill(collection.Get("auth.bearer.0.value").Str))
	if status := statusOf(t, req); status != http.StatusOK {
		t.Errorf("got %d for the request %s", status, request.Raw)
	}
}

func statusOf(t *testing.T, req *http.Request) int {
	t.Helper()
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	return res.StatusCode
}
