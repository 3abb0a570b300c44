package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// taggedPage is how many ids are read at once. Each read walks all of a tag's index entries.
const taggedPage = 10_000

// An Erasure selects an organization's events, either by their ids or by a tag.
type Erasure struct {
	OrganizationID string
	EventIDs       []string
	Tag            string
}

// Erase withdraws events and removes all that was said in them or about them, a batch at a
// time. It returns how many had not been erased before. A dry run only counts.
func (o *Operations) Erase(ctx context.Context, e Erasure, dryRun bool) (count int, err error) {
	organization, err := o.db.OrganizationPosition(ctx, e.OrganizationID)
	if err != nil {
		return 0, err
	}
	switch {
	case e.Tag == "":
		count, err = o.eraseNamed(ctx, organization, e, dryRun)
	case dryRun:
		var tagged int64
		tagged, err = o.db.CountTaggedEvents(ctx, store.CountTaggedEventsParams{Tag: e.Tag, Organization: organization, OrganizationID: e.OrganizationID})
		count = int(tagged)
	default:
		count, err = o.eraseTagged(ctx, organization, e)
	}
	if err == nil && !dryRun {
		err = o.db.DeleteFormAnswers(ctx, e.OrganizationID) // A kept preview may show an event's data.
	}
	if err == nil && !dryRun {
		err = o.db.ForgetProblems(ctx, e.OrganizationID, o.now())
	}
	if err != nil {
		return 0, fmt.Errorf("erase events: %w", err)
	}
	return count, audit.LogIfIdle(ctx, o.db.Queries, e.OrganizationID, count, dryRun)
}

// OthersWithTag returns the first few other organizations that have events with an erasure's tag.
func (o *Operations) OthersWithTag(ctx context.Context, e Erasure) ([]string, error) {
	if e.Tag == "" {
		return nil, nil
	}
	return o.db.ListOtherOrganizationsWithTag(ctx, e.Tag, e.OrganizationID)
}

func (o *Operations) eraseNamed(ctx context.Context, organization int64, e Erasure, dryRun bool) (int, error) {
	rows, err := o.db.FindEventsToErase(ctx, store.IDsOf(webhook.EventID, e.EventIDs), organization)
	if err != nil {
		return 0, err
	}
	var left []store.ID
	known := make(map[string]bool, len(rows))
	for _, row := range rows {
		known[row.ID.As(webhook.EventID)] = true
		if !row.Erased {
			left = append(left, row.ID)
		}
	}
	for i, id := range e.EventIDs {
		if !known[id] {
			return 0, webhook.Errorf(webhook.ErrNotFound, "event_ids[%d]: %v; nothing was erased", i, webhook.NotFound("event", id))
		}
	}
	if dryRun {
		return len(left), nil
	}
	return o.erase(ctx, e.OrganizationID, left)
}

func (o *Operations) eraseTagged(ctx context.Context, organization int64, e Erasure) (count int, err error) {
	// The outbox comes first, so that an event which leaves it meanwhile is found among the rest.
	err = o.db.Transact(ctx, func(q *store.Queries) error {
		deleted, err := q.DeleteTaggedFromOutbox(ctx, e.Tag, e.OrganizationID)
		count = int(deleted)
		if err != nil || count == 0 {
			return err
		}
		return audit.Log(ctx, q, audit.Change{OrganizationID: e.OrganizationID, Count: count})
	})
	if err != nil {
		return 0, err
	}
	for {
		ids, err := o.db.ListTaggedEvents(ctx, store.ListTaggedEventsParams{Organization: organization, Tag: e.Tag, MaxRows: taggedPage})
		if err != nil {
			return 0, err
		}
		slices.SortFunc(ids, store.ID.Compare)
		erased, err := o.erase(ctx, e.OrganizationID, ids)
		count += erased
		if err != nil || len(ids) < taggedPage {
			return count, err
		}
	}
}

// erase erases events, whose ids must be sorted. The events' own rows come last, so that the
// same tag finds them again if the call is cut off.
func (o *Operations) erase(ctx context.Context, organizationID string, eventIDs []store.ID) (count int, _ error) {
	for batch := range slices.Chunk(eventIDs, queue.BatchSize) {
		err := o.db.Transact(ctx, func(q *store.Queries) error {
			// This waits for PinEvents. So a delivery that is added later is cancelled when its turn comes.
			if err := q.LockEvents(ctx, batch); err != nil {
				return err
			}
			if _, err := markWithdrawn(ctx, q, batch); err != nil {
				return err
			}
			return audit.Log(ctx, q, audit.Change{OrganizationID: organizationID})
		})
		if err != nil {
			return 0, err
		}
		if err := o.queue.Withdraw(ctx, batch, true); err != nil {
			return 0, err
		}
		if err := o.db.BlankAnswers(ctx, batch); err != nil {
			return 0, err
		}
		err = o.db.Transact(ctx, func(q *store.Queries) error {
			blanked, err := blankEvents(ctx, q, organizationID, batch)
			count += blanked
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}

func blankEvents(ctx context.Context, q *store.Queries, organizationID string, eventIDs []store.ID) (int, error) {
	types, err := q.ForgetCopiedExamples(ctx, eventIDs)
	if err != nil {
		return 0, err
	}
	for _, name := range types {
		if err := audit.Log(ctx, q, audit.Change{Detail: name, Fields: []string{"example"}}); err != nil {
			return 0, err
		}
	}
	blanked, err := q.BlankEvents(ctx, eventIDs, organizationID)
	if err != nil {
		return 0, err
	}
	return int(blanked), audit.Log(ctx, q, audit.Change{OrganizationID: organizationID, Count: int(blanked)})
}
