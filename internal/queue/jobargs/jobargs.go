// Package jobargs defines Redial's River jobs, so that the queue can insert
// what the jobs package works.
//
// Redial's own tables are the truth, and a job only says where to look. Any job
// may therefore run twice. Jobs are stored, so their kinds and JSON names must
// not change, and they hold nothing secret.
package jobargs

import (
	"math"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// The queues. Each has its own workers, so that a dead mail server or a long
// erasure holds up nothing else.
const (
	QueueDeliver = "deliver"
	QueueReplay  = "replay"
	QueueNotice  = "notice"
	QueueMail    = "mail"
	QueueCleanup = "cleanup"
	QueueSweep   = "sweep"
)

// DeliverPoll is how often River looks for jobs in [QueueDeliver]. Only a poll finds a snoozed
// job, so this is how late a retry can be.
const DeliverPoll = 100 * time.Millisecond

// A Job is the arguments of any of these jobs.
type Job interface {
	river.JobArgs
	river.JobArgsWithInsertOpts
}

// in allows as many tries as River can count, since a discarded job is lost work.
func in(queue string) river.InsertOpts {
	return river.InsertOpts{Queue: queue, MaxAttempts: math.MaxInt16}
}

// Deliver makes the attempts of the deliveries that are under its leases, side by side.
type Deliver struct {
	LeaseIDs []int64 `json:"lease_ids"`
}

// Kind implements [river.JobArgs].
func (Deliver) Kind() string { return "deliver" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Deliver) InsertOpts() river.InsertOpts { return in(QueueDeliver) }

// EndLease fails the attempts of the deliveries that a consumer has pulled and not settled in time.
type EndLease struct {
	LeaseIDs [1]int64  `json:"lease_ids"` // A list, as in [Deliver], since the queue's repair reads both.
	Start    time.Time `json:"start"`
	At       time.Time `json:"at"`
	Epoch    int32     `json:"epoch"`
}

// Kind implements [river.JobArgs].
func (EndLease) Kind() string { return "end_lease" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (EndLease) InsertOpts() river.InsertOpts { return in(QueueDeliver) }

// Wake admits a lane's deliveries once a retry is due, or once its rate limit allows some again.
type Wake struct {
	Lane int32     `json:"lane"`
	At   time.Time `json:"at"`
}

// Kind implements [river.JobArgs].
func (Wake) Kind() string { return "wake" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Wake) InsertOpts() river.InsertOpts { return in(QueueDeliver) }

// Unblock unblocks the deliveries of a webhook that is no longer ordered.
type Unblock struct {
	WebhookID      string `json:"webhook_id"`
	OrganizationID string `json:"organization_id,omitempty"` // Whose turn it takes. Jobs without one share a turn.
}

// Kind implements [river.JobArgs].
func (Unblock) Kind() string { return "unblock" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Unblock) InsertOpts() river.InsertOpts { return in(QueueReplay) }

// Reopen admits the deliveries that a released hold has kept waiting.
type Reopen struct {
	OrganizationID string `json:"organization_id"` // Empty means all.
}

// Kind implements [river.JobArgs].
func (Reopen) Kind() string { return "reopen" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Reopen) InsertOpts() river.InsertOpts { return in(QueueDeliver) }

// Replay queues a new replay's deliveries, or clears away a cancelled one's.
type Replay struct {
	ReplayID       string `json:"replay_id"`
	OrganizationID string `json:"organization_id,omitempty"` // Whose turn it takes. Jobs without one share a turn.
}

// Kind implements [river.JobArgs].
func (Replay) Kind() string { return "replay" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Replay) InsertOpts() river.InsertOpts { return in(QueueReplay) }

// A Notice is a change in one webhook's health.
type Notice struct {
	ID             string         `json:"id"`
	OrganizationID string         `json:"organization_id"`
	WebhookID      string         `json:"webhook_id"`
	Change         webhook.Notice `json:"change"`
}

// ForNotice returns the jobs that tell of a notice.
func ForNotice(n Notice) []Job {
	var jobs []Job
	// An event about the operator's failing webhook would be sent to that webhook.
	if n.OrganizationID != webhook.Operator {
		jobs = append(jobs, Announce{n})
	}
	if n.Change.Kind != webhook.NoticeRecovered && !n.Change.CustomerOnly {
		jobs = append(jobs, Mail{Notice: n})
	}
	return jobs
}

// Announce publishes a notice as an event for the operator, and for the webhook's organization.
type Announce struct{ Notice }

// Kind implements [river.JobArgs].
func (Announce) Kind() string { return "announce" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Announce) InsertOpts() river.InsertOpts { return in(QueueNotice) }

// Mail sends a notice to the organization's owners and alert addresses, or to some of them.
type Mail struct {
	Notice
	OwnersOnly  bool   `json:"owners_only,omitempty"`
	AddressID   int64  `json:"address_id,omitempty"`   // If it is set, only this alert address is mailed.
	OwnerDigest string `json:"owner_digest,omitempty"` // If it is set, only the owner whose address has it is mailed.
}

// Kind implements [river.JobArgs].
func (Mail) Kind() string { return "mail" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Mail) InsertOpts() river.InsertOpts { return in(QueueMail) }

// MailLink sends the link that confirms an alert address.
type MailLink struct {
	OrganizationID string `json:"organization_id"` // Whose turn it takes.
	LinkID         int64  `json:"link_id"`
}

// Kind implements [river.JobArgs].
func (MailLink) Kind() string { return "mail_link" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (MailLink) InsertOpts() river.InsertOpts { return in(QueueMail) }

// Erase removes what deleted webhooks, and perhaps their organization, left behind.
type Erase struct {
	WebhookIDs     []string `json:"webhook_ids"`
	Lanes          []int32  `json:"lanes"`
	OrganizationID string   `json:"organization_id,omitempty"`
}

// Kind implements [river.JobArgs].
func (Erase) Kind() string { return "erase" }

// InsertOpts implements [river.JobArgsWithInsertOpts].
func (Erase) InsertOpts() river.InsertOpts { return in(QueueCleanup) }

// Sweep deletes what has left retention.
type Sweep struct{}

// Kind implements [river.JobArgs].
func (Sweep) Kind() string { return "sweep" }

// InsertOpts implements [river.JobArgsWithInsertOpts]. One sweep runs at a time.
func (Sweep) InsertOpts() river.InsertOpts {
	opts := in(QueueSweep)
	opts.UniqueOpts.ByState = []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable,
		rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}
	return opts
}
