package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maxMailPause = 5 * time.Minute
	// A mail server that is set up wrongly refuses every address too, so a refusal is
	// believed only once there has been time to mend that.
	refusalPatience = 3 * 24 * time.Hour
)

type announceWorker struct {
	river.WorkerDefaults[jobargs.Announce]
	publisher *publish.Publisher
}

func (w *announceWorker) Work(ctx context.Context, job *river.Job[jobargs.Announce]) error {
	return w.publisher.Announce(ctx, job.Args.Notice)
}

type mailWorker struct {
	river.WorkerDefaults[jobargs.Mail]
	Config
}

func (w *mailWorker) Work(ctx context.Context, job *river.Job[jobargs.Mail]) error {
	notice, err := w.gather(ctx, job.Args.Notice)
	switch {
	case errors.Is(err, webhook.ErrNotFound):
		return nil // The webhook has been deleted.
	case err != nil:
		return err
	case notice.Webhook.Settings.GetIdleTimeout() != nil:
		return nil // A developer's experiment is no news for the organization's owners.
	}

	age := time.Since(job.CreatedAt)
	switch err := w.Mailer.Send(ctx, notice); {
	case errors.Is(err, mail.ErrNoSuchOwners) && age > refusalPatience:
		return river.JobCancel(err)
	case err != nil:
		// A snooze, unlike an error, can be repeated for as long as the server is down.
		w.Log.WarnContext(ctx, "notice delayed", "webhook_id", job.Args.WebhookID, "error", err)
		return river.JobSnooze(min(max(age/4, time.Second), maxMailPause))
	}

	// River would record the job's end a moment later, and a crash in that moment
	// would send the mail again.
	return w.DB.TransactOn(ctx, w.DB.General, func(tx pgx.Tx) error {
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
	if notice.OldestFailure, err = w.History.OldestFailure(ctx, n.WebhookID); err != nil {
		return notice, err
	}
	notice.OldestOwed, err = w.History.OldestOwed(ctx, n.WebhookID)
	return notice, err
}
