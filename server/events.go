package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/turns"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The rest of eventService is in catalog.go.
type eventService struct {
	Config
	exports *turns.Gate // An export takes many times the catalog's size in memory, so one is built at a time.
}

func (s eventService) PublishEvent(ctx context.Context, req *redialv1.PublishEventRequest) (*redialv1.PublishEventResponse, error) {
	receipt, err := s.Publisher.Publish(ctx, unpackEvent(req))
	if err != nil {
		return nil, err
	}
	return packReceipt(receipt), nil
}

func (s eventService) PublishEvents(ctx context.Context, req *redialv1.PublishEventsRequest) (*redialv1.PublishEventsResponse, error) {
	receipts, err := s.Publisher.PublishBatch(ctx, list.Map(req.GetEvents(), unpackEvent))
	if err != nil {
		return nil, err
	}
	return &redialv1.PublishEventsResponse{Results: list.Map(receipts, packReceipt)}, nil
}

func (s eventService) GetEvent(ctx context.Context, req *redialv1.GetEventRequest) (*redialv1.GetEventResponse, error) {
	record, err := s.History.Event(ctx, req.GetEventId())
	if err != nil {
		return nil, err
	}
	return &redialv1.GetEventResponse{
		Event:            packEvent(record.Event),
		Deliveries:       list.Map(record.Deliveries, packDelivery),
		Skipped:          list.Map(record.Routing.Skipped, packSkip),
		QueuedWebhookIds: record.Routing.Queued,
		SkipsIncomplete:  record.Routing.Incomplete,
	}, nil
}

func (s eventService) ListEvents(ctx context.Context, req *redialv1.ListEventsRequest) (*redialv1.ListEventsResponse, error) {
	filter := history.EventFilter{
		OrganizationID: req.GetOrganizationId(),
		Type:           req.GetType(),
		Tag:            req.GetTag(),
		Channel:        req.GetChannel(),
		IdempotencyKey: req.GetIdempotencyKey(),
		Published:      unpackPeriod(req),
	}
	fetch := func(page webhook.Page) ([]webhook.Event, error) { return s.History.Events(ctx, filter, page) }
	events, next, err := paginate(req, fetch, func(e webhook.Event) string { return e.ID }, packEvent)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListEventsResponse{Events: events, NextPageToken: next}, nil
}

func (s eventService) ListChannels(ctx context.Context, req *redialv1.ListChannelsRequest) (*redialv1.ListChannelsResponse, error) {
	channels, err := s.History.Channels(ctx, req.GetOrganizationId())
	if err != nil {
		return nil, err
	}
	return &redialv1.ListChannelsResponse{Channels: channels}, nil
}

func unpackEvent(req *redialv1.PublishEventRequest) webhook.Event {
	event := webhook.Event{
		OrganizationID: req.GetOrganizationId(),
		Type:           req.GetType(),
		Data:           []byte(req.GetData()),
		Tags:           req.GetTags(),
		Channels:       req.GetChannels(),
		IdempotencyKey: req.GetIdempotencyKey(),
		RequestID:      req.GetRequestId(),
		OrderingKey:    req.GetOrderingKey(),
	}
	if req.GetTimestamp() != nil {
		event.OccurredAt = req.GetTimestamp().AsTime()
	}
	return event
}

func packReceipt(r publish.Receipt) *redialv1.PublishEventResponse {
	return &redialv1.PublishEventResponse{EventId: r.EventID, DeliveryCount: r.DeliveryCount, Duplicate: r.Duplicate, Problem: r.Problem}
}

func packEvent(e webhook.Event) *redialv1.Event {
	return &redialv1.Event{
		Id:             e.ID,
		OrganizationId: e.OrganizationID,
		Type:           e.Type,
		Timestamp:      timestamppb.New(e.OccurredAt),
		Data:           string(e.Data),
		Tags:           e.Tags,
		Channels:       e.Channels,
		Problem:        e.Problem,
		IdempotencyKey: e.IdempotencyKey,
		OrderingKey:    e.OrderingKey,
		Withdrawn:      e.Withdrawn,
		Erased:         e.Erased,
		CreatedAt:      timestamppb.New(e.CreatedAt),
	}
}
