package server

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/history/traffic"
)

func (s operationsService) GetTraffic(ctx context.Context, req *redialv1.GetTrafficRequest) (*redialv1.GetTrafficResponse, error) {
	step := traffic.Hour
	if req.GetStep() == "minute" {
		step = traffic.Minute
	}
	periods, err := s.Traffic.Report(ctx, step, unpackPeriod(req))
	if err != nil {
		return nil, err
	}
	res, causes := new(redialv1.GetTrafficResponse), make(map[traffic.Cause]int64)
	for _, t := range periods {
		res.Periods = append(res.Periods, &redialv1.TrafficPeriod{
			Start:          timestamppb.New(t.Start),
			Published:      packCount(t.Published),
			Delivered:      packCount(t.Delivered),
			Failed:         packCount(t.Failed),
			MeanDurationMs: packCount(t.DurationMs / max(t.Delivered+t.Failed, 1)),
			Causes:         packCauses(t.Causes),
		})
		for cause, n := range t.Causes {
			causes[cause] += n
		}
	}
	res.Causes = packCauses(causes)
	return res, nil
}

// packCauses puts the commonest cause first.
func packCauses(counts map[traffic.Cause]int64) (causes []*redialv1.FailureCause) {
	for cause, n := range counts {
		causes = append(causes, &redialv1.FailureCause{FailureReason: string(cause.Reason), ResponseStatusCode: cause.StatusCode, Count: packCount(n)})
	}
	slices.SortFunc(causes, func(a, b *redialv1.FailureCause) int {
		return cmp.Or(
			cmp.Compare(b.GetCount(), a.GetCount()),
			cmp.Compare(a.GetFailureReason(), b.GetFailureReason()),
			cmp.Compare(a.GetResponseStatusCode(), b.GetResponseStatusCode()))
	})
	return causes
}
