// Package receiver is for those who get webhooks from Redial. Delivery is at least once
// and in no promised order, and each part of this package deals with one consequence:
//
//   - [NewHandler] verifies a request, has it stored, and only then acknowledges it.
//   - An [Inbox] stores events in PostgreSQL, drops duplicates, and does the slow part of
//     the work in the background.
//   - [Latest] keeps an old event from overwriting a newer one's state.
//   - [Amounts] merges a value, such as a cost, whose parts come in different events.
//
// The parts work alone too. The package needs no Redial client and no particular database
// driver. Start at [NewHandler]; examples/go in the repository is a whole receiver.
package receiver
