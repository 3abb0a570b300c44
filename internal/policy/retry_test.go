package policy_test

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const day = 24 * time.Hour

var (
	schedules = rapid.Custom(func(t *rapid.T) webhook.Policy {
		return webhook.Policy{
			RetryDelays:   rapid.SliceOfN(durations(10*time.Millisecond, 30*day), 1, 10).Draw(t, "delays"),
			Jitter:        rapid.Float64Range(0, 1).Draw(t, "jitter"),
			ThrottleDelay: durations(0, time.Hour).Draw(t, "throttle delay"),
			MaxRetryAfter: durations(0, 30*day).Draw(t, "max Retry-After"),
		}
	})
	networkFailures = rapid.SampledFrom([]webhook.FailureReason{
		webhook.FailureConnectTimeout, webhook.FailureResponseTimeout, webhook.FailureDNS,
		webhook.FailureConnection, webhook.FailureTLS, webhook.FailureBlockedAddress,
	})
	almostOne = math.Nextafter(1, 0)
)

func always(n float64) func() float64 { return func() float64 { return n } }

func drawn(t *rapid.T) func() float64 {
	return func() float64 { return rapid.Float64Range(0, almostOne).Draw(t, "random") }
}

// answered returns a first automatic attempt that got an answer.
func answered(status int32, retryAfter string) webhook.Attempt {
	a := webhook.Attempt{Number: 1, Trigger: webhook.TriggerPublish, Outcome: webhook.Answered(status)}
	a.RetryAfter = retryAfter
	return a
}

func unanswered(reason webhook.FailureReason) webhook.Attempt {
	return webhook.Attempt{Number: 1, Trigger: webhook.TriggerPublish, Outcome: webhook.Unanswered(reason, "")}
}

func wait(p webhook.Policy, a webhook.Attempt, random func() float64) time.Duration {
	return policy.Decide(p, a, epoch, epoch, random).RetryAt.Sub(epoch)
}

func stretch(d time.Duration, by float64) time.Duration { return d + time.Duration(float64(d)*by) }

func TestJitterIsUniformWithinItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, a, random := schedules.Draw(t, "policy"), answered(500, ""), drawn(t)()
		a.Number = rapid.Int32Range(1, int32(len(p.RetryDelays))).Draw(t, "attempt")
		least, most := stretch(p.RetryDelays[a.Number-1], -p.Jitter), stretch(p.RetryDelays[a.Number-1], p.Jitter)

		got, want := wait(p, a, always(random)), least+time.Duration(random*float64(most-least))

		if got < least || got > most || (got-want).Abs() > time.Microsecond {
			t.Fatalf("waits %v, want %v, within %v to %v", got, want, least, most)
		}
	})
}

func TestARetryIsNeverEarlierThanAskedNorLaterThanJitterAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, seconds := schedules.Draw(t, "policy"), rapid.IntRange(0, 60*86400).Draw(t, "seconds")
		then := epoch.Add(time.Duration(seconds) * time.Second)
		header := rapid.SampledFrom([]string{
			fmt.Sprint(seconds), fmt.Sprint("00", seconds),
			then.Format(http.TimeFormat), then.Format("Monday, 02-Jan-06 15:04:05 GMT"), then.Format(time.ANSIC),
		}).Draw(t, "header")
		status := rapid.SampledFrom([]int32{429, 503}).Draw(t, "status")
		asked := min(then.Sub(epoch), p.MaxRetryAfter)
		if status == 429 {
			asked = max(asked, p.ThrottleDelay)
		}
		least, most := max(asked, stretch(p.RetryDelays[0], -p.Jitter)), stretch(max(asked, p.RetryDelays[0]), p.Jitter)

		if got := wait(p, answered(status, header), drawn(t)); got < least || got > most {
			t.Fatalf("waits %v, want %v to %v", got, least, most)
		}
	})
}

func TestAnOverlongRetryAfterIsClampedAndStillJittered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.OneOf(rapid.StringMatching(`[1-9][0-9]{5,40}`), rapid.Just("Fri, 31 Dec 9999 23:59:59 GMT")).Draw(t, "header")
		for random, want := range map[float64]time.Duration{0: day, 0.5: day * 11 / 10} {
			if got := wait(policy.Standard(), answered(503, header), always(random)); got != want {
				t.Fatalf("waits %v, want %v", got, want)
			}
		}
	})
}

func TestAMalformedNegativeOrPastRetryAfterIsIgnored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := rapid.OneOf(
			rapid.StringMatching(`[-+][0-9]{1,30}|[0-9]{1,30}[.,_ea-z ][0-9]{1,3}|[^0-9]*`),
			rapid.SampledFrom([]string{"Mon, 03 Mar 2031 08:59:59 GMT", "Mon, 01 Jan 0001 00:00:00 GMT", "2031-03-04T00:00:00Z"}),
		).Draw(t, "header")
		if got := wait(policy.Standard(), answered(503, header), always(0.5)); got != 5*time.Second {
			t.Fatalf("waits %v, want the schedule's 5s", got)
		}
	})
}

func TestNetworkFailuresAreAlwaysRetriedAndOnlyTimeoutsThrottled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, reason := schedules.Draw(t, "policy"), networkFailures.Draw(t, "reason")
		p.RetryStatuses, p.Jitter = []string{"503"}, 0
		want := p.RetryDelays[0]
		if reason == webhook.FailureConnectTimeout || reason == webhook.FailureResponseTimeout {
			want = max(want, p.ThrottleDelay)
		}
		if got := wait(p, unanswered(reason), drawn(t)); got != want {
			t.Fatalf("waits %v, want %v", got, want)
		}
	})
}

func TestWhatFollowsEachStatus(t *testing.T) {
	for status := int32(100); status < 1000; status++ {
		standard, strict := webhook.Pending, webhook.Failed
		switch {
		case status/100 == 2:
			standard, strict = webhook.Delivered, webhook.Delivered
		case status/100 == 5, slices.Contains([]int32{408, 409, 425, 429}, status):
			strict = webhook.Pending
		}
		if got := policy.Decide(policy.Standard(), answered(status, ""), epoch, epoch, always(0)); got.Status != standard {
			t.Errorf("after %d standard decides %v, want %s", status, got, standard)
		}
		got := policy.Decide(policy.Strict(), answered(status, ""), epoch, epoch, always(0))
		if got.Status != strict || (got.Reason == webhook.EndRejected) != (strict == webhook.Failed) {
			t.Errorf("after %d strict decides %v, want %s", status, got, strict)
		}
	}
}

func TestRetriesStopWhenTheDelaysRunOutOrTheEventWouldBeTooOld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ageless := schedules.Draw(t, "policy")
		p, now := ageless, epoch.Add(durations(0, day).Draw(t, "age at first"))
		p.MaxEventAge = durations(1, 100*day).Draw(t, "max event age")

		for a := answered(500, ""); ; a.Number++ {
			random := always(drawn(t)())
			want := webhook.Decision{Status: webhook.Pending, RetryAt: now.Add(wait(ageless, a, random))}
			if int(a.Number) > len(p.RetryDelays) {
				want = webhook.Decision{Status: webhook.Failed, Reason: webhook.EndExhausted}
			} else if want.RetryAt.Sub(epoch) > p.MaxEventAge {
				want = webhook.Decision{Status: webhook.Failed, Reason: webhook.EndExpired}
			}
			if got := policy.Decide(p, a, epoch, now, random); got != want {
				t.Fatalf("after attempt %d got %v, want %v", a.Number, got, want)
			}
			now = want.RetryAt
			if want.Status != webhook.Pending {
				return
			}
		}
	})
}

func TestReplaysAndResendsAreNeverRetried(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := answered(rapid.Int32Range(300, 599).Draw(t, "status"), "60")
		a.Trigger = rapid.SampledFrom([]webhook.Trigger{webhook.TriggerReplay, webhook.TriggerResend}).Draw(t, "trigger")
		if got := policy.Decide(schedules.Draw(t, "policy"), a, epoch, epoch, drawn(t)); got.Status != webhook.Failed {
			t.Fatalf("got %v, want it failed", got)
		}
	})
}

func TestWithoutAnHTTPStatusTheClassDecides(t *testing.T) {
	p := webhook.Policy{RetryDelays: []time.Duration{time.Second}, ThrottleDelay: time.Minute, RetryStatuses: []string{"503"}}
	for class, want := range map[webhook.Class]webhook.Decision{
		webhook.ClassRetry:     {Status: webhook.Pending, RetryAt: epoch.Add(time.Second)},
		webhook.ClassThrottled: {Status: webhook.Pending, RetryAt: epoch.Add(time.Minute)},
		webhook.ClassRejected:  {Status: webhook.Failed, Reason: webhook.EndRejected},
	} {
		a := unanswered(webhook.FailureConnection)
		a.Class = class
		if got := policy.Decide(p, a, epoch, epoch, always(0)); got != want {
			t.Errorf("%s: got %+v, want %+v", class, got, want)
		}
	}
}

func TestAGatewayErrorNarrowsTheWindowAndLeavesTheDelayAlone(t *testing.T) {
	p := webhook.Policy{RetryDelays: []time.Duration{time.Second}, ThrottleDelay: time.Minute}
	for status, narrows := range map[int32]bool{404: false, 500: false, 502: true, 503: false, 504: true} {
		a := answered(status, "")
		if delay := wait(p, a, always(0)); a.ShouldNarrowWindow() != narrows || delay != time.Second {
			t.Errorf("%d: narrows the window: %t, and waits %v", status, a.ShouldNarrowWindow(), delay)
		}
	}
}
