// Package egress decides where Redial may connect, and opens the connections. Every
// kind of destination connects through it. It knows nothing of what is then sent.
//
// Start at [Guard] and [Dialer.Dial].
package egress
