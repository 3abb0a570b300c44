package server

import (
	"context"
	"strconv"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type operationsService struct{ Config }

func (s operationsService) ListBacklogs(ctx context.Context, req *redialv1.ListBacklogsRequest) (*redialv1.ListBacklogsResponse, error) {
	fetch := func(page webhook.Page) ([]webhook.Backlog, error) {
		return s.History.Backlogs(ctx, req.GetOrganizationId(), page)
	}
	backlogs, next, err := paginate(req, fetch, func(b webhook.Backlog) string { return strconv.FormatInt(b.Rank, 10) }, packBacklog)
	if err != nil {
		return nil, err
	}
	return &redialv1.ListBacklogsResponse{Backlogs: backlogs, NextPageToken: next}, nil
}

func (s operationsService) RetryDeliveries(ctx context.Context, req *redialv1.RetryDeliveriesRequest) (*redialv1.RetryDeliveriesResponse, error) {
	count, err := s.Recovery.RetryAll(ctx, recovery.Outage{
		Period:         unpackPeriod(req),
		OrganizationID: req.GetOrganizationId(),
		Failure:        webhook.FailureReason(req.GetFailureReason()),
	}, req.GetDryRun())
	if err != nil {
		return nil, err
	}
	return &redialv1.RetryDeliveriesResponse{Count: packCount(count)}, nil
}

func (s operationsService) WithdrawEvents(ctx context.Context, req *redialv1.WithdrawEventsRequest) (*redialv1.WithdrawEventsResponse, error) {
	count, delivered, err := s.Recovery.Withdraw(ctx, recovery.Withdrawal{
		EventIDs:       req.GetEventIds(),
		Type:           req.GetType(),
		Published:      unpackPeriod(req),
		OrganizationID: req.GetOrganizationId(),
	}, req.GetDryRun())
	if err != nil {
		return nil, err
	}
	return &redialv1.WithdrawEventsResponse{Count: packCount(count), AlreadyDelivered: packCount(delivered)}, nil
}

func packBacklog(b webhook.Backlog) *redialv1.Backlog {
	return &redialv1.Backlog{
		WebhookId:      b.WebhookID,
		OrganizationId: b.OrganizationID,
		Pending:        packCount(b.Pending),
		OldestDueAt:    packTime(b.OldestDueAt),
		LimitedBy:      string(b.LimitedBy),
		LastFailure:    string(b.LastFailure),
		LastStatusCode: b.LastStatusCode,
	}
}
