package jobs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maxMailPause = 5 * time.Minute
	// A mail server that is set up wrongly refuses every address too, so a refusal is
	// believed only once there has been time to mend that.
	refusalPatience = 3 * 24 * time.Hour
)

type mailWorker struct {
	river.WorkerDefaults[jobargs.Mail]
	Config
}

func (w *mailWorker) Work(ctx context.Context, job *river.Job[jobargs.Mail]) error {
	notice, err := w.gather(ctx, job.Args.Notice)
	switch {
	case err != nil:
		return webhook.UnlessNotFound(err)
	case isExperiment(notice.Webhook):
		return nil
	}
	addresses, err := w.Accounts.AlertRecipients(ctx, notice.Organization)
	if err != nil {
		return webhook.UnlessNotFound(err)
	}

	owners := notice.Organization.OwnerEmails
	switch {
	case job.Args.AddressID != 0:
		i := slices.IndexFunc(addresses, func(a webhook.AlertAddress) bool { return a.ID == job.Args.AddressID })
		if i < 0 {
			return nil // The address has been removed.
		}
		notice.To = []string{addresses[i].Email}
	case job.Args.OwnerDigest != "":
		i := slices.IndexFunc(owners, func(owner string) bool { return forOwner(job.Args.Notice, owner).OwnerDigest == job.Args.OwnerDigest })
		if i < 0 {
			return nil // The owner has been removed.
		}
		notice.To = []string{owners[i]}
	case job.Args.OwnersOnly, len(addresses) == 0:
		notice.To = owners
	default:
		parts := list.Map(addresses, func(a webhook.AlertAddress) jobargs.Mail {
			return jobargs.Mail{Notice: job.Args.Notice, AddressID: a.ID}
		})
		if len(owners) > 0 {
			parts = slices.Insert(parts, 0, jobargs.Mail{Notice: job.Args.Notice, OwnersOnly: true})
		}
		return w.divide(ctx, job, parts)
	}
	err = w.Mailer.Send(ctx, notice)
	if errors.Is(err, mail.ErrPutOff) && len(notice.To) > 1 {
		return w.divide(ctx, job, list.Map(owners, func(owner string) jobargs.Mail { return forOwner(job.Args.Notice, owner) }))
	}
	return endMailJob(ctx, w.Config, job, err, "notice delayed", "webhook_id", job.Args.WebhookID)
}

// forOwner returns the job that mails a notice to one owner. It has only a digest of the address,
// since a job may outlast the erasure of its organization.
func forOwner(n jobargs.Notice, address string) jobargs.Mail {
	return jobargs.Mail{Notice: n, OwnerDigest: fmt.Sprintf("%x", sha256.Sum256([]byte(n.ID+address)))}
}

// divide replaces a job with its parts, so that an address which the mail server puts off delays no other.
func (w *mailWorker) divide(ctx context.Context, job *river.Job[jobargs.Mail], parts []jobargs.Mail) error {
	inserts := list.Map(parts, func(part jobargs.Mail) river.InsertManyParams { return river.InsertManyParams{Args: part} })
	return w.DB.TransactOn(ctx, w.DB.General, func(tx pgx.Tx) error {
		if _, err := river.ClientFromContext[pgx.Tx](ctx).InsertManyTx(ctx, tx, inserts); err != nil {
			return err
		}
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	})
}

// gather reads the owners and the rest when the mail is sent, so that the job holds
// nothing that an erasure would have to find.
func (w *mailWorker) gather(ctx context.Context, n jobargs.Notice) (notice mail.Notice, err error) {
	notice = mail.Notice{ID: n.ID, Change: n.Change}
	if notice.Webhook, err = w.Accounts.Webhook(ctx, n.WebhookID); err != nil {
		return notice, err
	}
	if notice.Organization, err = w.Accounts.Organization(ctx, n.OrganizationID); err != nil {
		return notice, err
	}
	if notice.HasKey, err = w.Accounts.HasKeyToRecover(ctx, n.OrganizationID); err != nil {
		return notice, err
	}
	if notice.OldestFailure, err = w.History.OldestFailure(ctx, n.WebhookID); err != nil {
		return notice, err
	}
	notice.OldestOwed, err = w.History.OldestOwed(ctx, n.WebhookID)
	return notice, err
}

type mailLinkWorker struct {
	river.WorkerDefaults[jobargs.MailLink]
	Config
}

func (w *mailLinkWorker) Work(ctx context.Context, job *river.Job[jobargs.MailLink]) error {
	link, err := w.Accounts.IssueAlertLink(ctx, job.Args.LinkID)
	if err != nil {
		return webhook.UnlessNotFound(err)
	}
	err = w.Mailer.SendLink(ctx, link)
	if errors.Is(err, mail.ErrNoSuchRecipients) {
		// The address is probably mistyped, and its owner can ask for the link again.
		w.Log.WarnContext(ctx, "confirmation link refused", "organization_id", job.Args.OrganizationID, "error", err)
		return river.JobCancel(err)
	}
	return endMailJob(ctx, w.Config, job, err, "confirmation link delayed", "organization_id", job.Args.OrganizationID)
}

// endMailJob completes a job whose mail was sent, or else logs the delay and has the job try again.
func endMailJob[Args river.JobArgs](ctx context.Context, c Config, job *river.Job[Args], failure error, delay string, attributes ...any) error {
	age := time.Since(job.CreatedAt)
	switch {
	case errors.Is(failure, mail.ErrNoSuchRecipients) && age > refusalPatience:
		return river.JobCancel(failure)
	case failure != nil:
		// A snooze, unlike an error, can be repeated for as long as the server is down.
		c.Log.WarnContext(ctx, delay, append(attributes, "error", failure)...)
		return river.JobSnooze(min(max(age/4, time.Second), maxMailPause))
	}

	// River would record the job's end a moment later, and a crash in that moment
	// would send the mail again.
	return c.DB.TransactOn(ctx, c.DB.General, func(tx pgx.Tx) error {
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	})
}
