// Package egress makes one signed HTTP request and says what came of it. It also
// decides where Redial may connect, both when a URL is saved and whenever an
// address is dialled. It knows nothing of retries or storage.
//
// Start at [Sender.Send] and [Guard].
package egress
