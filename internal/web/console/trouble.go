package console

import (
	"net/http"
	"slices"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

// A state is a way in which a webhook can be in trouble.
type state struct {
	name, label, tone string
	meaning           string
	gist              func(*redialv1.Backlog) string // What is wrong with one webhook, in a few words.
}

var states = []state{
	{
		"failing", "Failing", "warn", "Their latest attempts failed, and they are still being sent to.",
		func(b *redialv1.Backlog) string { return causeOf(b) },
	},
	{
		paused, "Paused", "bad", "They are sent nothing, and miss new events until they are recovered.",
		func(b *redialv1.Backlog) string { return "By " + pauserOf(b) },
	},
	{
		"behind", "Behind", "busy", "They have deliveries that are due, and are kept waiting.",
		func(b *redialv1.Backlog) string { return web.Grouped(b.GetPending()) + " pending" },
	},
}

func (v *visit) showTrouble(r *http.Request) (http.Handler, error) {
	s := states[max(0, slices.IndexFunc(states, func(s state) bool { return s.name == v.form.Text("state") }))]
	list, err := v.operations.ListBacklogs(r.Context(), &redialv1.ListBacklogsRequest{State: s.name, PageSize: rowsPerPage, PageToken: v.form.Text("page")})
	return web.Page(http.StatusOK, troublePage(v, s, list)), err
}
