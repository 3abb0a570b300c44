package daemon

import "github.com/redial-webhooks/redial/internal/portal"

// Branding holds the flags that make the portal the operator's own.
type Branding struct{}

func (Branding) brand() (portal.Brand, error) { return portal.Brand{}, nil }
