// Package svix reads a Svix account through Svix's API, and returns it as a configuration
// file whose receivers get the same body and headers from Redial. An application becomes an
// organization, and an endpoint a webhook. Start at [Client.Export].
package svix

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const concurrentApplications = 8

// An Export is an account as Redial can hold it, and a list of the rest.
type Export struct {
	manifest.File
	Gaps []Gap

	unknowns unknowns
}

// A Gap is something in the account that was not carried over as it was.
type Gap struct {
	Subject string // Such as "endpoint ep_… of acme".
	Problem string
	Paused  bool // The receiver would notice, so its webhook is paused in the file.
}

func (e *Export) addGap(subject, format string, args ...any) {
	e.Gaps = append(e.Gaps, Gap{Subject: subject, Problem: fmt.Sprintf(format, args...)})
}

// Export reads the account or, if only has any ids or uids, the catalog and those applications.
// After each application it calls progress with the number of applications in all, and it
// may do so from several goroutines.
func (c *Client) Export(ctx context.Context, only []string, progress func(applications int)) (*Export, error) {
	export := new(Export)
	export.addDefaults()
	types, err := listAll[wire.EventType](ctx, c, "/event-type", "with_content", "include_archived")
	if err != nil {
		return nil, err
	}
	for _, t := range types {
		export.addEventType(t)
	}
	operational, err := listAll[wire.Endpoint](ctx, c, "/operational-webhook/endpoint")
	refused, err := optional(err)
	if err != nil {
		return nil, err
	}
	if refused {
		export.unknowns.add("operational endpoints", "the account")
	}
	for _, ep := range operational {
		export.addGap("operational endpoint "+ep.ID, "left out, since Redial's notices have other types and bodies; give the organization operator a webhook for those")
	}

	apps, err := c.applications(ctx, only)
	if err != nil {
		return nil, err
	}
	parts := make([]Export, len(apps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentApplications)
	for i, app := range apps {
		group.Go(func() error {
			defer progress(len(apps))
			return c.exportApplication(ctx, app, &parts[i])
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	listed := make(map[Gap]bool)
	for _, part := range parts {
		export.Organizations = append(export.Organizations, part.Organizations...)
		export.Webhooks = append(export.Webhooks, part.Webhooks...)
		for feature, subjects := range part.unknowns {
			export.unknowns.add(feature, subjects...)
		}
		for _, gap := range part.Gaps {
			if !listed[gap] { // A gap about endpoints in general is listed once.
				export.Gaps, listed[gap] = append(export.Gaps, gap), true
			}
		}
	}
	export.listUnknowns()
	return export, nil
}

func (c *Client) applications(ctx context.Context, only []string) ([]wire.Application, error) {
	apps, err := listAll[wire.Application](ctx, c, "/app")
	if err != nil || len(only) == 0 {
		return apps, err
	}
	for _, id := range only {
		if !slices.ContainsFunc(apps, func(app wire.Application) bool { return app.ID == id || app.UID == id }) {
			return nil, webhook.NotFound("application", id)
		}
	}
	return slices.DeleteFunc(apps, func(app wire.Application) bool {
		return !slices.Contains(only, app.ID) && !slices.Contains(only, app.UID)
	}), nil
}

// A destination is a receiver that is not a plain endpoint, such as a queue or a bucket.
type destination struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

func (c *Client) exportApplication(ctx context.Context, app wire.Application, export *Export) error {
	path := "/app/" + url.PathEscape(app.ID)
	endpoints, err := listAll[wire.Endpoint](ctx, c, path+"/endpoint")
	if statusOf(err) == http.StatusNotFound {
		export.addGap("application "+app.ID, "left out, since it was deleted during the export")
		return nil
	} else if err != nil {
		return err
	}
	organization := export.addApplication(app)
	for _, ep := range endpoints {
		switch d, err := c.detailsOf(ctx, path+"/endpoint/"+url.PathEscape(ep.ID)); {
		case statusOf(err) == http.StatusNotFound:
			export.addGap(endpointName(ep, organization), "left out, since it was deleted during the export")
		case err != nil:
			return err
		default:
			export.addEndpoint(app, organization, ep, d)
		}
	}

	destinations, err := listAll[destination](ctx, c, path+"/destination")
	refused, err := optional(err)
	if err != nil {
		return err
	}
	if refused {
		export.unknowns.add("destinations", "application "+app.ID)
	}
	for _, d := range destinations {
		export.addGap("destination "+d.ID+" of "+organization, "left out, since its type is %s and only plain endpoints are carried over", d.Type)
	}
	return nil
}
