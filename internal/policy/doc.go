// Package policy makes Redial's decisions: what becomes of a delivery after an
// attempt, and how a webhook's health changes. It does no I/O, and takes the
// time and randomness as arguments; the queue and the dispatcher act on its answers.
//
// Start at [Decide] and [Step].
package policy
