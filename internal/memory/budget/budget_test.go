package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// fill takes pieces of n bytes for an owner until it is refused.
func fill(b *Budget, owner string, n int64) (releases []func()) {
	for {
		release, ok := b.TryAcquire(owner, n)
		if !ok {
			return releases
		}
		releases = append(releases, release)
	}
}

// await starts a call of Acquire, and returns a function that says whether it has been served.
func await(ctx context.Context, b *Budget, owner string, n int64) (served func() bool) {
	done := make(chan struct{})
	go func() {
		if _, err := b.Acquire(ctx, owner, n); err == nil {
			close(done)
		}
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		select {
		case <-done:
			return true
		default:
			return false
		}
	}
}

func TestAnOwnerUsesNoMoreThanStaysFree(t *testing.T) {
	b := New(160 * mib)
	if first, second := len(fill(b, "a", mib)), len(fill(b, "b", mib)); first != 80 || second != 40 {
		t.Errorf("the owners got %d and %d MiB, want 80 and 40", first, second)
	}
}

func TestALightOwnerIsServedBesideAnyNumberOfHeavyOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(160 * mib)
		for i := range 500 {
			fill(b, strconv.Itoa(i), mib)
			await(t.Context(), b, strconv.Itoa(i), mib)
		}
		if got, want := b.Usage(), (Usage{UsedBytes: 120 * mib, Waiting: 500}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := len(fill(b, "light", 64*kib)); got != 10 {
			t.Errorf("the light owner got %d pieces, want 10", got)
		}
	})
}

func TestTheOwnerWhoUsesLeastIsServedFirstAndIsNotOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(160 * mib)
		releases := fill(b, "a", mib)
		fill(b, "b", mib)
		small := await(t.Context(), b, "b", mib)
		large := await(t.Context(), b, "c", 10*mib)

		for _, release := range releases[:9] {
			release()
		}
		if _, ok := b.TryAcquire("d", mib); ok || small() || large() {
			t.Fatal("a call was served before there was room for the first in line")
		}
		releases[9]()
		if !large() || small() {
			t.Errorf("served: the owner who used nothing %t, the other %t", large(), small())
		}
	})
}

func TestACallerWhoGivesUpMakesWayForTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(160 * mib)
		fill(b, "a", mib)
		ctx, cancel := context.WithCancel(t.Context())
		await(ctx, b, "b", 70*mib)
		next := await(t.Context(), b, "c", mib)
		if next() {
			t.Fatal("the second in line was served first")
		}
		cancel()
		if !next() {
			t.Error("the second in line still waits")
		}
	})
}

func TestCallsOfAnySizeAreAllServedAndLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 16 * mib
		b, random := NewWithReserve(total-total/4, total/4), rand.New(rand.NewPCG(1, 2))
		var callers sync.WaitGroup
		for range 3000 {
			owner, n := strconv.Itoa(random.IntN(200)), random.Int64N(2*total>>random.IntN(16))
			patience := []time.Duration{time.Second, 24 * time.Hour}[random.IntN(2)]
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				release, err := b.Acquire(ctx, owner, n)
				if err != nil {
					if patience > time.Second || !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("a call for %d bytes with %v to wait: %v", n, patience, err)
					}
					return
				}
				if used := b.Usage().UsedBytes; used > total {
					t.Errorf("%d bytes are in use", used)
				}
				time.Sleep(time.Second)
				release()
				release()
			})
		}
		callers.Wait()
		if got := b.Usage(); got != (Usage{}) || len(b.accounts) > 0 {
			t.Errorf("left with %+v and %d accounts", got, len(b.accounts))
		}
	})
}

// stuck returns a budget of which 500 owners have taken all that they can, one after another.
func stuck(ctx context.Context) *Budget {
	b := NewWithReserve(144*mib, 48*mib)
	for i := range 500 {
		fill(b, strconv.Itoa(i), 64*kib)
		await(ctx, b, strconv.Itoa(i), 64*kib)
	}
	return b
}

func TestAPromptOwnerIsServedBesideHundredsWhoGiveNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := stuck(t.Context())
		if b.TryTake("large", mib) == nil || b.TryTake("small", kib) == nil {
			t.Errorf("a new owner was refused, with %+v", b.Usage())
		}
	})
}

func TestOnlyABriefGrantEarnsMoreOfTheReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := stuck(t.Context())
		first := b.TryTake("a", 64*kib)
		part := first.Split(kib)
		rest := first.Split(kib) // This keeps the account open.
		defer rest.Release()
		part.Release()
		if len(fill(b, "a", 64*kib)) != 0 {
			t.Error("the release of a part earned a grant")
		}
		first.Release()
		releases := fill(b, "a", 32*kib)
		if len(releases) != 2 {
			t.Fatalf("a brief grant earned %d of half its size, want 2", len(releases))
		}
		time.Sleep(2 * briefly)
		releases[0]()
		if len(fill(b, "a", 32*kib)) != 0 {
			t.Error("a long grant earned another")
		}
	})
}

func BenchmarkUncontended(b *testing.B) {
	budget := New(160 * mib)
	for b.Loop() {
		release, _ := budget.Acquire(b.Context(), "a", kib)
		release()
	}
}
