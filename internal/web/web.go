// Package web holds what any set of pages needs, whoever they are for: the stylesheet, the
// script and the brand, plain words for figures and times, ranges of time, a client that
// calls the API in process, and components that know nothing of webhooks or visitors.
package web
