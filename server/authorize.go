package server

import (
	"context"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/internal/account"
)

// authorize runs before the body is read, so a stranger's request costs nothing.
func authorize(a *account.Authorizer) connect.RequestGateFunc {
	return func(ctx context.Context, _ connect.Spec, _ connect.Peer, header http.Header) (context.Context, error) {
		scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		if err := a.Authorize(strings.TrimSpace(token)); err != nil {
			return nil, coded(err)
		}
		return ctx, nil
	}
}
