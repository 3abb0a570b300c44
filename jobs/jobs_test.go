package jobs

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/redial-webhooks/redial/internal/queue/jobargs"
)

func jobOf(queueName, organizationID string) *rivertype.JobRow {
	return &rivertype.JobRow{Queue: queueName, EncodedArgs: fmt.Appendf(nil, `{"organization_id":%q}`, organizationID)}
}

func snoozed(err error) bool {
	_, ok := errors.AsType[*river.JobSnoozeError](err)
	return ok
}

func TestAReplayWaitsForOneTurnOfABusyOrganization(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work, start := takeTurns(t.Context()), time.Now()
		run := func(organizationID string) (waited time.Duration) {
			err := work(t.Context(), jobOf(jobargs.QueueReplay, organizationID), func(context.Context) error {
				waited = time.Since(start)
				time.Sleep(time.Minute)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
			return waited
		}
		for range 20 {
			go run("busy")
		}
		synctest.Wait()
		if waited := run("quiet"); waited != time.Minute {
			t.Errorf("waited %v, want the minute of the jobs that were running", waited)
		}
		time.Sleep(time.Hour) // The rest end.
	})
}

func TestAStopBreaksOffHousekeepingAndNothingElse(t *testing.T) {
	for queueName, want := range map[string]bool{jobargs.QueueSweep: true, jobargs.QueueCleanup: true, jobargs.QueueDeliver: false} {
		synctest.Test(t, func(t *testing.T) {
			stopping, stop := context.WithTimeout(t.Context(), time.Second)
			defer stop()
			err := interruptCleanup(stopping)(t.Context(), jobOf(queueName, ""), func(ctx context.Context) error {
				time.Sleep(time.Minute)
				return ctx.Err()
			})
			if snoozed(err) != want || !want && err != nil {
				t.Errorf("%s: got %v", queueName, err)
			}
		})
	}
}
