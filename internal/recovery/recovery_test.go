package recovery

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReplayTakesTheOldestTenThousandAndSaysWhereTheRestBegin(t *testing.T) {
	for _, total := range []int64{10_000, 10_001} {
		var searches [2][]find
		for second := range total {
			searches[second%2] = append(searches[second%2], find{at: time.Unix(second, 0)})
		}
		s := selectOldest(searches[:]...)
		if len(s.events) != 10_000 {
			t.Fatalf("of %d events: got %d", total, len(s.events))
		}
		for i, event := range s.events {
			if event.at.Unix() != int64(i) {
				t.Fatalf("of %d events: event %d is that of second %d", total, i, event.at.Unix())
			}
		}
		if more := s.nextSince != nil; more != (total > 10_000) || more && s.nextSince.Unix() != 10_000 {
			t.Errorf("of %d events: the rest begin at %v", total, s.nextSince)
		}
	}
}

func TestTwoSearchesRunAtOnceAndOneOfEachOrganization(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := newSearchGate()
		try := func(organizationID string, wantIn bool) (leave func()) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			leave, err := gate.enter(ctx, organizationID)
			if (err == nil) != wantIn {
				t.Fatalf("%s got in: %t, want %t", organizationID, err == nil, wantIn)
			}
			return leave
		}
		leaveAcme := try("acme", true)
		try("acme", false)
		leaveGlobex := try("globex", true)
		try("initech", false)

		time.AfterFunc(time.Second, leaveAcme)
		try("acme", true)
		leaveGlobex()
		try("initech", true) // Its search that gave up has left nothing behind.
	})
}
