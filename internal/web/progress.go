package web

import "github.com/redial-webhooks/redial/internal/webhook"

// A Progress is how far a replay has come, or a recovery of many webhooks.
type Progress interface {
	webhook.DeliveredCounts
	GetSelected() int32
	GetFailed() int32
	GetCancelled() int32
}

// share returns how much of a progress bar a number of events fill.
func share(p Progress, n int32) string { return extent(float64(n) / float64(max(p.GetSelected(), 1))) }

// Tally puts a progress into words, as in "3 of 5 delivered, 1 failed again".
func Tally(p Progress) string {
	text := Grouped(webhook.Arrived(p)) + " of " + Grouped(p.GetSelected()) + " delivered"
	if n := p.GetAlreadyDelivered(); n > 0 {
		text += " (" + Grouped(n) + " by a retry or a resend)"
	}
	if n := p.GetFailed(); n > 0 {
		text += ", " + Grouped(n) + " failed again"
	}
	if n := p.GetCancelled() - p.GetAlreadyDelivered(); n > 0 {
		text += ", " + Grouped(n) + " not sent"
	}
	return text
}
