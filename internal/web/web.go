// Package web holds what any set of pages needs, whoever they are for: a [Site] that guards
// them, a client that calls the API in process, the stylesheet, the script and the brand,
// forms, problems, the chart, and plain words for figures and times.
package web
