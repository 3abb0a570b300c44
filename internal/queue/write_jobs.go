package queue

import (
	"crypto/rand"
	"encoding/json"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

// writeJobs inserts the commit's jobs. Notices are among them, so each change of health
// is told once, and none is lost.
func (c *commit) writeJobs() error {
	for _, l := range c.plan.wakes {
		c.jobs = append(c.jobs, jobargs.Wake{Lane: l.number(), At: l.wakeAt})
	}
	for _, l := range c.plan.lanes {
		for _, change := range l.notices {
			c.jobs = append(c.jobs, jobargs.ForNotice(jobargs.Notice{
				ID:             rand.Text(),
				OrganizationID: l.row.OrganizationID,
				WebhookID:      l.webhookID(),
				Change:         change,
			})...)
		}
	}
	if len(c.jobs) == 0 {
		return nil
	}

	var p queuedb.InsertJobsParams
	var urgent []string
	for _, job := range c.jobs {
		args, err := json.Marshal(job)
		if err != nil {
			return err
		}
		queue := job.InsertOpts().Queue
		p.Kind, p.Queue, p.Args = append(p.Kind, job.Kind()), append(p.Queue, queue), append(p.Args, args)
		if !c.onlySnoozes(job) {
			urgent = append(urgent, queue)
		}
	}
	pg.Tell(c.trip, c.sql.InsertJobs, p)
	if len(urgent) > 0 {
		pg.Tell(c.trip, c.sql.AnnounceJobs, list.Distinct(urgent))
	}
	return nil
}

// onlySnoozes reports whether a job has nothing to do before River's next poll would find it.
func (c *commit) onlySnoozes(job jobargs.Job) bool {
	switch job := job.(type) {
	case jobargs.Wake:
		return job.At.Sub(c.now) > jobargs.DeliverPoll
	case jobargs.EndLease:
		return true
	}
	return false
}
