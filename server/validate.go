package server

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"buf.build/go/protovalidate"
	"connectrpc.com/connect"
	"connectrpc.com/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// checkRules enforces the rules that are written in the proto files. It compiles each rule on
// its first use, so the servers of one process share it.
var checkRules = sync.OnceValues(func() (*validate.Interceptor, error) {
	// The first fault is enough, and a large batch could have millions.
	validator, err := protovalidate.New(protovalidate.WithFailFast())
	return validate.NewInterceptor(validate.WithValidator(validator)), err
})

// checkValues refuses, in any field of any request, the values that Protobuf can
// carry and PostgreSQL cannot store.
func checkValues() connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			if message, ok := req.Any().(proto.Message); ok {
				if path, problem := findUnstorable(message.ProtoReflect()); problem != "" {
					return nil, webhook.Invalid(strings.TrimPrefix(path, "."), "%s", problem)
				}
			}
			return next(ctx, req)
		}
	}
}

// findUnstorable returns the path to the first such value and what is wrong with
// it. It passes over maps: each has stricter rules of its own.
func findUnstorable(m protoreflect.Message) (path, problem string) {
	switch known := m.Interface().(type) {
	case *redialv1.TlsSettings: // Its texts are stored only as clean PEM, and their own check names a binary file's form.
		return "", ""
	case *timestamppb.Timestamp:
		if !known.IsValid() {
			return "", "must be a time between the years 1 and 9999"
		}
	case *durationpb.Duration:
		if !known.IsValid() {
			return "", "is not a valid duration; its seconds and nanos must be in range and have the same sign"
		}
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsList():
			for i, list := 0, value.List(); i < list.Len() && problem == ""; i++ {
				path, problem = unstorable(field, list.Get(i))
				if problem != "" {
					path = fmt.Sprintf("[%d]%s", i, path)
				}
			}
		case !field.IsMap():
			path, problem = unstorable(field, value)
		}
		if problem != "" {
			path = "." + string(field.Name()) + path
		}
		return problem == ""
	})
	return path, problem
}

func unstorable(field protoreflect.FieldDescriptor, value protoreflect.Value) (path, problem string) {
	switch {
	case field.Kind() == protoreflect.MessageKind:
		return findUnstorable(value.Message())
	case field.Kind() == protoreflect.StringKind && strings.ContainsRune(value.String(), 0):
		return "", "contains a NUL character; remove it"
	}
	return "", ""
}
