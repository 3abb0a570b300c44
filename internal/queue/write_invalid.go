package queue

import (
	"encoding/json"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// maxInvalidNotices is how many invalid events of one type the operator is told of in an hour.
const maxInvalidNotices = 10

// writeInvalid marks the new events that are invalid, and tells the operator of them. The notices
// go through the outbox, since this commit has not locked the operator's lanes.
func (c *commit) writeInvalid() {
	p := queuedb.MarkInvalidEventsParams{Now: c.now, Operator: webhook.Operator, NoticeType: webhook.TypeEventInvalid, MaxNotices: maxInvalidNotices}
	for _, e := range c.events {
		if e.Invalid {
			// The problem is left out: it quotes the data, and erasing the event would not reach it.
			// Strings can always be encoded.
			notice, _ := json.Marshal(map[string]string{"organization_id": e.OrganizationID, "event_id": e.ID, "type": e.Type})
			p.ID, p.Type, p.Notice = append(p.ID, e.id), append(p.Type, e.Type), append(p.Notice, notice)
		}
	}
	tellAbout(c, len(p.ID), c.sql.MarkInvalidEvents, p)
}
