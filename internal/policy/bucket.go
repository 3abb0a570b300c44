package policy

import (
	"math"
	"time"
)

// A Bucket holds the attempts that a rate limit allows. It fills at the rate, up to
// one second's worth or one attempt, whichever is more. The zero Bucket has no limit.
type Bucket struct {
	Rate   float64 // A second.
	Tokens float64
	At     time.Time // When it held that many.
}

// WithRate returns the bucket under another limit. A first limit starts full.
func (b Bucket) WithRate(rate float64, now time.Time) Bucket {
	tokens := math.Inf(1)
	if b.Rate > 0 {
		tokens = b.filled(now).Tokens
	}
	return Bucket{Rate: rate, Tokens: min(tokens, max(rate, 1)), At: latest(b.At, now)}
}

// Allows returns how many of n attempts may start now.
func (b Bucket) Allows(n int32, now time.Time) int32 {
	if b.Rate == 0 {
		return n
	}
	return int32(min(float64(n), b.filled(now).Tokens))
}

// Take returns the bucket after n attempts that it allowed.
func (b Bucket) Take(n int32, now time.Time) Bucket {
	if b.Rate > 0 {
		b = b.filled(now)
		b.Tokens -= float64(n)
	}
	return b
}

// NextAt returns a time at which an empty bucket allows an attempt again.
func (b Bucket) NextAt() time.Time {
	// Rounded up, with room for the error of floating point.
	return b.At.Add(time.Duration((1 - b.Tokens) / b.Rate * float64(time.Second))).Truncate(time.Millisecond).Add(2 * time.Millisecond)
}

// filled never moves the time back, so a node whose clock is behind adds nothing twice.
func (b Bucket) filled(now time.Time) Bucket {
	if now.After(b.At) {
		b.Tokens, b.At = min(b.Tokens+now.Sub(b.At).Seconds()*b.Rate, max(b.Rate, 1)), now
	}
	return b
}
