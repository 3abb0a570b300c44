package deploy

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

type ingressRule struct {
	Host string
	HTTP struct {
		Paths []struct {
			Path, PathType string
			Backend        struct {
				Service struct{ Port struct{ Name string } }
			}
		}
	}
}

// An ingress passes the requests for a host and a prefix to a node, and refuses all others.
type ingress struct{ host, prefix, node string }

func (in ingress) routes(path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(in.prefix, "/")+"/")
}

func (in ingress) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host != in.host || !in.routes(req.URL.Path) {
		return nil, fmt.Errorf("the ingress has only %s%s", in.host, in.prefix)
	}
	passed := req.Clone(req.Context())
	passed.URL.Scheme, passed.URL.Host, _ = strings.Cut(in.node, "://")
	res, err := http.DefaultTransport.RoundTrip(passed)
	if err != nil {
		return nil, err
	}
	res.Request = req
	return res, nil
}

// expectOnlyThePortal checks an Ingress's rules, given the URL behind each of the Service's ports.
func expectOnlyThePortal(t *testing.T, rules []ingressRule, service map[string]string) {
	t.Helper()
	if len(rules) != 1 || len(rules[0].HTTP.Paths) != 1 || rules[0].HTTP.Paths[0].PathType != "Prefix" {
		t.Fatalf("the ingress has the rules %+v, want one prefix", rules)
	}
	exposed := rules[0].HTTP.Paths[0]
	in := ingress{rules[0].Host, exposed.Path, service[exposed.Backend.Service.Port.Name]}
	in.expectAWorkingPortal(t)

	for _, private := range []string{
		in.node + "/redial.v1.OrganizationService/ListOrganizations?connect=v1&encoding=json&message=%7B%7D",
		in.node + "/api/v1/app",
		in.node + "/console/assets/style.css",
		in.node + "/readyz",
		service["metrics"] + "/metrics",
	} {
		in.expectOutOfReach(t, private)
	}
}

// expectAWorkingPortal opens a portal link, and all that its page refers to on the same host.
func (in ingress) expectAWorkingPortal(t *testing.T) {
	t.Helper()
	api := testenv.NewAPI(t, in.node, testenv.AdminKey)
	api.CreateOrganization("acme")
	link := testenv.Call(t, api.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme"})
	customer := webtest.NewVisitor(t)
	customer.Client.Transport = in

	page := customer.Get(link.GetUrl()).Is(http.StatusOK)
	references := regexp.MustCompile(` (?:href|src)="(/[^"]*)"`).FindAllStringSubmatch(page.Body, -1)
	if len(references) == 0 {
		t.Fatal("the portal's page refers to nothing")
	}
	for _, reference := range references {
		customer.Get(page.Resolve(reference[1])).Is(http.StatusOK)
	}
}

// expectOutOfReach checks that a URL which a node answers cannot be had through the ingress.
func (in ingress) expectOutOfReach(t *testing.T, private string) {
	t.Helper()
	direct := get(t, private)
	address, err := url.Parse(private)
	must(t, err)
	if direct.status != http.StatusOK || in.routes(address.Path) {
		t.Errorf("%s answers %d, want 200 at a path that the ingress does not have", private, direct.status)
	}

	// Some proxies match a path as it is written, and others once they have decoded and
	// cleaned it. Both kinds may pass it on as it is written.
	for _, dots := range []string{"/..", "/%2e%2e"} {
		leaving := in.prefix + dots + address.RequestURI()
		if get(t, in.node+leaving).status == http.StatusOK {
			t.Errorf("%s is answered", leaving)
		}
	}
	entering := address.Path + "/x" + strings.Repeat("%2F..", strings.Count(address.Path, "/")+1) + in.prefix
	entered := get(t, in.node+entering)
	if !in.routes(entered.location) {
		t.Errorf("%s got %d, and was not led into the portal", entering, entered.status)
	}
}
