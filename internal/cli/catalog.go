package cli

import (
	"context"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

type eventTypes struct {
	List   eventTypesList   `cmd:"" default:"withargs" help:"List the catalog, newest first."`
	Put    eventTypesPut    `cmd:"" help:"Add a type, or replace it."`
	Delete eventTypesDelete `cmd:"" help:"Take a type out. Subscriptions to it go on."`
	remote
}

func (eventTypes) Help() string {
	return `Example:

	redial event-types put invoice.paid --description "Paid in full" --example @invoice.json`
}

type eventTypeArg struct {
	Type string `arg:"" help:"The type, such as invoice.paid."`
}

var eventTypeColumns = []column[*redialv1.EventType]{
	{"TYPE", (*redialv1.EventType).GetName},
	{"DESCRIPTION", (*redialv1.EventType).GetDescription},
}

type eventTypesList struct{ paging }

func (c *eventTypesList) Run(ctx context.Context, s *session) error {
	rows := s.AllEventTypes(ctx, &redialv1.ListEventTypesRequest{PageSize: c.pageSize()})
	return list(s.output, c.paging, eventTypeColumns, rows, "The catalog is empty.")
}

type eventTypesPut struct {
	eventTypeArg
	Description string `placeholder:"TEXT" help:"What it means."`
	Example     string `placeholder:"JSON" help:"Typical data, for test requests: JSON, @FILE, or - for standard input."`
}

func (c *eventTypesPut) Run(ctx context.Context, s *session) error {
	example, err := readData(c.Example)
	if err != nil {
		return err
	}
	res, err := s.Events.PutEventType(ctx, &redialv1.PutEventTypeRequest{
		EventType: &redialv1.EventType{Name: c.Type, Description: c.Description, Example: example},
	})
	if err != nil {
		return err
	}
	return s.show(res.GetEventType())
}

type eventTypesDelete struct{ eventTypeArg }

func (c *eventTypesDelete) Run(ctx context.Context, s *session) error {
	res, err := s.Events.DeleteEventType(ctx, &redialv1.DeleteEventTypeRequest{Name: c.Type})
	if err != nil {
		return err
	}
	return s.tell(res, "Deleted %s.", c.Type)
}
