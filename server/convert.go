package server

import (
	"math"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func packCount[N int | int64](n N) int32 { return int32(min(n, math.MaxInt32)) }

func packTime(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}

func packTimeUnlessZero(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func unpackTime(t *timestamppb.Timestamp) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.AsTime())
}

// packLimit leaves out a duration whose zero means none.
func packLimit(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

type periodRequest interface {
	GetSince() *timestamppb.Timestamp
	GetUntil() *timestamppb.Timestamp
}

func unpackPeriod(req periodRequest) webhook.Period {
	return webhook.Period{Since: unpackTime(req.GetSince()), Until: unpackTime(req.GetUntil())}
}
