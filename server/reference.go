package server

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/reference"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// exportPatience is how long an export waits for its turn.
const exportPatience = 15 * time.Second

func (s eventService) ExportEventCatalog(ctx context.Context, _ *redialv1.ExportEventCatalogRequest) (*redialv1.ExportEventCatalogResponse, error) {
	waiting, cancel := context.WithTimeout(ctx, exportPatience)
	defer cancel()
	if s.exports.Enter(waiting, callerOf(ctx).OrganizationID, 1) != nil {
		return nil, codeIntakeError(intake.ErrBusy)
	}
	defer s.exports.Exit()

	defaults, err := s.Accounts.Defaults(ctx)
	if err != nil {
		return nil, err
	}
	options := reference.Options{
		DataOnly:    defaults.BodyFormat == webhook.FormatData,
		Signatures:  defaults.Signatures,
		ForOperator: callerOf(ctx).SeesHiddenTypes(),
	}
	var types []*redialv1.EventType
	for page := (webhook.Page{Limit: 1000}); ; {
		rows, err := s.Accounts.EventTypes(ctx, account.CatalogFilter{WithHidden: options.ForOperator, WithSchemas: true}, page)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			return &redialv1.ExportEventCatalogResponse{Document: reference.Export(types, options)}, nil
		}
		types = append(types, list.Map(rows, packEventTypeWithoutEtag)...)
		page.After = eventTypeKey(rows[len(rows)-1])
	}
}

// publicReader reads the public catalog, as a customer that owns nothing.
var publicReader = webhook.Caller{Scope: webhook.ScopeRead, OrganizationID: "(public)"}

type publicCatalogKey struct{}

// WithPublicCatalog returns a view of the API's handler in which the two calls that read the
// catalog need no token. It is for calls in process, since it does nothing to limit them.
func WithPublicCatalog(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), publicCatalogKey{}, true)))
	})
}

func isPublicRead(ctx context.Context, spec connect.Spec) bool {
	readsCatalog := spec.Procedure == redialv1connect.EventServiceListEventTypesProcedure ||
		spec.Procedure == redialv1connect.EventServiceExportEventCatalogProcedure
	return readsCatalog && ctx.Value(publicCatalogKey{}) != nil
}
