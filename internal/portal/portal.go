// Package portal is the pages on which a customer looks after their webhooks.
package portal

// A Brand is how the operator wants the portal to look.
type Brand struct{}
