package main

const introduction = "Redial sends a company's webhooks. Each call is a `POST` of a JSON object, with a bearer token.\n\n" +
	"Answers name their fields in camelCase, and requests may also use the snake_case that the descriptions use. " +
	"An unknown field in a request is an error; in answers, expect new fields and new values. " +
	"Answers write zero values out, and give `null` for a time, duration or object that is not set.\n\n" +
	"A time is in RFC 3339, such as `\"2026-03-01T09:00:00Z\"`. A duration is seconds and `s`, such as `\"1.5s\"`. " +
	"A mask is field names with commas between them, such as `\"description,filter\"`. " +
	"JSON data is a string that holds JSON text; a request may give a plain object or array in its place."

// acceptedCall is answered with 202 unless the caller is a generated Connect client.
const acceptedCall = "CreateWebhookReplay"

var errorSchema = &schema{
	Description: "Says why a call failed.",
	Type:        "object",
	Required:    []string{"code"},
	Properties: object[*schema]{
		{"code", &schema{Type: "string", Description: "A Connect code, such as `invalid_argument`, `unauthenticated` or `not_found`. The code decides the HTTP status."}},
		{"message", &schema{Type: "string", Description: "Names the field at fault and the way out. If the error has a reason, the message begins with the reason."}},
		{"details", &schema{Type: "array", Description: "Facts for programs, such as the `reason` in a `google.rpc.ErrorInfo`.", Items: &schema{
			Type:     "object",
			Required: []string{"type", "value"},
			Properties: object[*schema]{
				{"type", &schema{Type: "string", Description: "The full name of a Protobuf message."}},
				{"value", &schema{Type: "string", Description: "The message in binary, as base64 with no padding."}},
				{"debug", &schema{Type: "object", Description: "The same message in JSON."}},
			},
		}}},
	},
}

func (a *api) document() document {
	d := document{
		OpenAPI: "3.1.0",
		Info:    info{Title: "Redial", Version: "v1", Description: introduction},
		Servers: []server{{
			URL:       "{redialUrl}",
			Variables: map[string]variable{"redialUrl": {Default: "http://127.0.0.1:8080", Description: "Where your Redial is served."}},
		}},
		Security: []map[string][]string{{"token": {}}},
		Components: components{
			SecuritySchemes: map[string]securityScheme{
				"token": {Type: "http", Scheme: "bearer", Description: "An admin key, an API key or a portal token."},
			},
			Responses: map[string]body{"Error": {
				Description: "The call failed.",
				Headers:     map[string]header{"Retry-After": {Description: "The seconds to wait, if waiting will help.", Schema: &schema{Type: "integer"}}},
				Content:     inJSON("Error", nil),
			}},
			Schemas: append(object[*schema]{{"Error", errorSchema}}, a.Schemas...),
		},
	}
	for _, s := range a.Services {
		d.Tags = append(d.Tags, tag{s.Name, s.Description})
		for _, c := range s.Calls {
			success := body{Description: a.Schemas.Get(c.Response).Description, Content: inJSON(c.Response, nil)}
			responses := map[string]body{"200": success, "default": {Ref: "#/components/responses/Error"}}
			if c.Name == acceptedCall {
				responses["202"] = success
				responses["200"] = body{Description: "Stands for 202 if the request has a `Connect-Protocol-Version` header.", Content: success.Content}
			}
			d.Paths.add(c.Path, pathItem{operation{
				OperationID: c.Name,
				Summary:     c.Name,
				Description: c.Description,
				Tags:        []string{s.Name},
				RequestBody: body{Required: true, Content: inJSON(c.Request, &c.Example)},
				Responses:   responses,
			}})
		}
	}
	return d
}

func inJSON(schemaName string, example *object[any]) map[string]media {
	return map[string]media{"application/json": {Schema: ref(schemaName), Example: example}}
}
