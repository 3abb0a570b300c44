package server

import (
	"cmp"
	"context"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (s eventService) PutEventType(ctx context.Context, req *redialv1.PutEventTypeRequest) (*redialv1.PutEventTypeResponse, error) {
	stored, err := s.Accounts.PutEventType(ctx, unpackEventType(req.GetEventType()), account.Precondition{Etag: req.GetEtag(), CreateOnly: req.GetCreateOnly()})
	if err != nil {
		return nil, err
	}
	return &redialv1.PutEventTypeResponse{EventType: packEventType(stored)}, nil
}

func (s eventService) ListEventTypes(ctx context.Context, req *redialv1.ListEventTypesRequest) (*redialv1.ListEventTypesResponse, error) {
	filter := account.CatalogFilter{Name: req.GetName(), WithHidden: callerOf(ctx).SeesHiddenTypes(), WithSchemas: !req.GetWithoutSchemas()}
	fetch := func(page webhook.Page) ([]webhook.EventType, error) { return s.Accounts.EventTypes(ctx, filter, page) }
	pack := packEventType
	if !filter.WithSchemas {
		pack = packEventTypeWithoutEtag // The etag would be that of a type with no schema.
	}
	types, next, err := paginate(req, fetch, eventTypeKey, pack)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListEventTypesResponse{EventTypes: types, NextPageToken: next}, nil
}

func (s eventService) DeleteEventType(ctx context.Context, req *redialv1.DeleteEventTypeRequest) (*redialv1.DeleteEventTypeResponse, error) {
	if err := s.Accounts.DeleteEventType(ctx, req.GetName()); err != nil {
		return nil, err
	}
	return &redialv1.DeleteEventTypeResponse{}, nil
}

func (s eventService) ListEventProblems(ctx context.Context, _ *redialv1.ListEventProblemsRequest) (*redialv1.ListEventProblemsResponse, error) {
	problems, err := s.Problems.List(ctx)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListEventProblemsResponse{Problems: list.Map(problems, packTypeProblems)}, nil
}

func packTypeProblems(p webhook.TypeProblems) *redialv1.EventProblem {
	return &redialv1.EventProblem{Type: p.Type, Count: p.Count, LastAt: timestamppb.New(p.LastAt), Problem: cmp.Or(p.Problem, "(erased)")}
}

func eventTypeKey(t webhook.EventType) string { return strconv.FormatInt(t.Position, 10) }

func packEventType(t webhook.EventType) *redialv1.EventType {
	packed := packEventTypeWithoutEtag(t)
	packed.Etag = account.EventTypeEtag(t)
	return packed
}

func packEventTypeWithoutEtag(t webhook.EventType) *redialv1.EventType {
	packed := &redialv1.EventType{
		Name: t.Name, Description: t.Description, Example: string(t.Example),
		Schema: string(t.Schema), Deprecated: t.Deprecated, Hidden: t.Hidden,
	}
	if !t.CreatedAt.IsZero() { // A preview has no times.
		packed.CreatedAt, packed.UpdatedAt = timestamppb.New(t.CreatedAt), timestamppb.New(t.UpdatedAt)
	}
	return packed
}

func unpackEventType(t *redialv1.EventType) webhook.EventType {
	return webhook.EventType{
		Name: t.GetName(), Description: t.GetDescription(), Example: []byte(t.GetExample()),
		Schema: []byte(t.GetSchema()), Deprecated: t.GetDeprecated(), Hidden: t.GetHidden(),
	}
}
