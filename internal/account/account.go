// Package account keeps what callers set up: organizations, policies, event types,
// tokens, and webhooks with their secrets. It also says who may do what; see [Authorizer].
//
// A change to a webhook runs in one of the queue's transactions, so that it takes
// its turn with the webhook's deliveries.
package account

import (
	"time"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
)

// Accounts reads and changes settings. It is safe for concurrent use.
type Accounts struct {
	DB    *store.DB
	Queue *queue.Queue
	Keys  *keyring.Keyring
	Guard egress.Guard
	Now   func() time.Time
	// MailProblem says why this node cannot mail a link that works. It is empty if the node can.
	MailProblem string
	// AssumesRoles lets an SQS webhook name an AWS role. AWSPrincipal is the identity that
	// such a role must trust, if the operator has stated it.
	AssumesRoles bool
	AWSPrincipal string

	failedSignIns failedSignIns
}

// set copies a field of a change, if the change has it.
func set[T any](field, change *T) {
	if change != nil {
		*field = *change
	}
}
