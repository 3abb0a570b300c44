package main

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// An api is what both formats are written from.
type api struct {
	Services []service
	Schemas  object[*schema] // One for each message, by name.
	Shared   []string        // The names of the messages that are a field of another.
}

type service struct {
	Name, Description string
	Calls             []call
}

type call struct {
	Name, Path, Description string
	Request, Response       string // The names of schemas.
	Example                 object[any]
}

func describe(files []*protogen.File) (*api, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f *protogen.File) bool { return !f.Generate })
	var a api
	var requests, responses []*protogen.Message
	for _, file := range files {
		if err := registerRules(file); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		for _, s := range file.Services {
			described := service{Name: s.GoName, Description: prose(s.Comments.Leading)}
			for _, m := range s.Methods {
				described.Calls = append(described.Calls, call{
					Name:        m.GoName,
					Path:        fmt.Sprintf("/%s/%s", s.Desc.FullName(), m.Desc.Name()),
					Description: prose(m.Comments.Leading),
					Request:     schemaName(m.Input),
					Response:    schemaName(m.Output),
					Example:     exampleOf(m.Input),
				})
				requests, responses = append(requests, m.Input), append(responses, m.Output)
			}
			a.Services = append(a.Services, described)
		}
	}

	inRequests := sorted(requests, nestedIn(requests))
	nested := nestedIn(slices.Concat(requests, responses))
	for _, message := range sorted(requests, responses, nested) {
		s, err := messageSchema(message, slices.Contains(inRequests, message))
		if err != nil {
			return nil, err
		}
		a.Schemas.add(schemaName(message), s)
		if slices.Contains(nested, message) {
			a.Shared = append(a.Shared, schemaName(message))
		}
	}
	return &a, nil
}

// nestedIn returns the API's own messages that these messages contain, at any depth.
func nestedIn(messages []*protogen.Message) (nested []*protogen.Message) {
	for queue := slices.Clone(messages); len(queue) > 0; queue = queue[1:] {
		for _, field := range queue[0].Fields {
			if m := element(field).Message; m != nil && m.Desc.ParentFile().Package() == apiPackage && !slices.Contains(nested, m) {
				nested, queue = append(nested, m), append(queue, m)
			}
		}
	}
	return nested
}

// sorted returns the messages of all the lists, by name and without repeats.
func sorted(lists ...[]*protogen.Message) []*protogen.Message {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b *protogen.Message) int { return strings.Compare(schemaName(a), schemaName(b)) })
	return slices.Compact(all)
}

const apiPackage protoreflect.FullName = "redial.v1"

func schemaName(message *protogen.Message) string { return message.GoIdent.GoName }

// element returns the field that describes a map's values, or else the field itself.
func element(field *protogen.Field) *protogen.Field {
	if field.Desc.IsMap() {
		return field.Message.Fields[1]
	}
	return field
}

// prose returns a comment with each paragraph on one line.
func prose(comment protogen.Comments) string {
	paragraphs := strings.Split(string(comment), "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = strings.Join(strings.Fields(paragraph), " ")
	}
	return strings.Join(paragraphs, "\n\n")
}
