package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

const singleSignOn = "Use single sign-on"

func TestOnlyAPersonWhomTheProviderVouchesForGetsIn(t *testing.T) {
	t.Parallel()
	b, p := webtest.NewBrowser(t), newProvider(t)
	f := newFixture(t, p.configure)
	signIn := func(q quirks) {
		p.behave(q)
		b.Follow(singleSignOn)
		b.Follow("Continue")
	}
	forger, err := mockoidc.RandomKeypair(2048)
	expect(t, "making a key", err, nil)
	forger.Kid, err = p.Keypair.KeyID()
	expect(t, "naming the key", err, nil)

	const unverified = "could not be verified"
	refused := []struct {
		quirks
		page, log string
	}{
		{quirks{state: "another"}, "began in another browser", ""},
		{quirks{claims: jwt.MapClaims{"iss": p.Addr() + "/other"}}, unverified, "issued by a different provider"},
		{quirks{claims: jwt.MapClaims{"aud": "another-client"}}, unverified, "expected audience"},
		{quirks{claims: jwt.MapClaims{"azp": "another-client"}}, unverified, "issued to the client"},
		{quirks{claims: jwt.MapClaims{"nonce": "another"}}, unverified, "its nonce"},
		{quirks{claims: jwt.MapClaims{"exp": f.Clock.Now().Add(-time.Minute).Unix()}}, unverified, "token is expired"},
		{quirks{signer: forger}, unverified, "failed to verify signature"},
		{quirks{claims: jwt.MapClaims{"email_verified": false}}, "no verified email address", "has not verified " + danasAddress},
		{quirks{claims: jwt.MapClaims{"groups": []string{"everyone"}}}, "None of your groups", danasAddress + " has the groups [everyone]"},
	}
	b.Open(f.at("sign-in"))
	b.Inspect("single-sign-on")
	for _, c := range refused {
		signIn(c.quirks)
		b.Sees(c.page)
		expect(t, "the log has "+c.log, strings.Contains(f.Log.String(), c.log), true)
	}
	b.Inspect("single-sign-on-refused")
	expect(t, "sessions after the refusals", f.Count(`SELECT count(*) FROM redial.tokens`), 0)
	testenv.Eventually(t, "the audit log to count the refusals", func() bool {
		return f.Count(`SELECT coalesce(sum(count), 0) FROM redial.audit_entries WHERE action = 'FailedSignIn'`) == len(refused)
	})

	b.Open(f.at("on-call"))
	signIn(quirks{})
	b.Sees(danasAddress, "OPERATE")
	b.Follow("Hold…")
	b.Follow("Count first")
	b.Follow("Hold now")
	actors := make(map[string]string)
	for _, entry := range testenv.Call(t, f.Operations.ListAuditEntries, &redialv1.ListAuditEntriesRequest{}).GetEntries() {
		actors[entry.GetAction()] = entry.GetActor()
	}
	expect(t, "who signed in", actors["BeginSession"], danasAddress)
	expect(t, "who held", actors["HoldSending"], danasAddress)
	b.Open(f.at("keys"))
	b.Sees("may not do that")
	b.Follow("Sign out")
	b.Sees("You are signed out", singleSignOn)
}

func TestASignInCrossesNodesUnderThePathOfThePublicURL(t *testing.T) {
	t.Parallel()
	p, proxy := newProvider(t), httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	public := "http://" + proxy.Listener.Addr().String() + "/hooks"
	f := newFixture(t, p.configure, func(c *app.Config) { c.PublicURL = public })
	nodes := http.NewServeMux()
	for pattern, address := range map[string]string{"/": f.URL, "/console/sso/callback": f.AddNode().URL} {
		node, err := url.Parse(address)
		expect(t, "parsing a node's URL", err, nil)
		nodes.Handle(pattern, httputil.NewSingleHostReverseProxy(node))
	}
	proxy.Config.Handler = http.StripPrefix("/hooks", nodes)
	proxy.Start()

	v := webtest.NewVisitor(t)
	firstTab := v.Get(public + "/console/organization?id=acme").Follow(singleSignOn)
	secondTab := v.Get(public + "/console/sso?next=" + url.QueryEscape("//127.0.0.1:1/../x"))
	lateTab := v.Get(public + "/console/sso")
	back := webtest.Attribute(firstTab.Find("a", "Continue"), "href")
	webtest.NewVisitor(t).Get(back).Is(http.StatusUnauthorized, "another browser")
	expect(t, "the first tab's page", v.Get(back).Is(http.StatusOK, "Acme Inc").URL.String(), public+"/console/organization?id=acme")
	v.Get(back).Is(http.StatusUnauthorized, "has expired")
	expect(t, "the second tab's page", secondTab.Follow("Continue").Is(http.StatusOK).URL.String(), public+"/console/")
	f.Clock.Advance(16 * time.Minute)
	lateTab.Follow("Continue").Is(http.StatusUnauthorized, "has expired")
}

func TestClaimsThatTheIDTokenLacksComeFromTheUserInfo(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	f := newFixture(t, p.configure)
	signIn := func(info jwt.MapClaims) webtest.View {
		p.behave(quirks{claims: jwt.MapClaims{"email": nil, "email_verified": nil, "groups": nil}, info: info})
		return webtest.NewVisitor(t).Get(f.at("keys")).Follow(singleSignOn).Follow("Continue")
	}
	signIn(jwt.MapClaims{"email": danasAddress, "groups": "platform"}).Is(http.StatusOK, danasAddress, "admin")
	signIn(jwt.MapClaims{"email": danasAddress}).Is(http.StatusForbidden, "None of your groups")
	signIn(jwt.MapClaims{"email": danasAddress, "groups": "platform", "email_verified": false}).Is(http.StatusForbidden, "no verified")
	signIn(jwt.MapClaims{"email": danasAddress, "groups": "platform", "sub": "8"}).Is(http.StatusServiceUnavailable)
}

func TestAProviderThatIsDownStopsOnlySigningIn(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.behave(quirks{down: true})
	f := newFixture(t, p.configure)
	_, receiver := f.failing("acme", 1)
	expect(t, "requests", len(receiver.Requests()), 1)
	f.visitor(testenv.AdminKey)
	page := webtest.NewVisitor(t).Get(f.at("")).Follow(singleSignOn).Is(http.StatusServiceUnavailable, "not available right now")

	p.behave(quirks{})
	page.Follow(singleSignOn).Follow("Continue").Is(http.StatusOK, danasAddress)
}

func TestAWrongClientSecretIsExplainedAndNotLogged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, newProvider(t).configure, func(c *app.Config) { c.SingleSignOn.ClientSecret = "hunter2" })
	webtest.NewVisitor(t).Get(f.at("sso")).Follow("Continue").Is(http.StatusUnauthorized, "did not sign you in")
	expect(t, "the log has the cause", strings.Contains(f.Log.String(), "invalid_client"), true)
	expect(t, "the log has the secret", strings.Contains(f.Log.String(), "hunter2"), false)
}

func TestSigningInByKeyCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	f := newFixture(t, newProvider(t).configure)
	v, staff, person := f.visitor(testenv.AdminKey), f.visitor(f.key("Sam", "provision").GetToken()), webtest.NewVisitor(t)
	person.Get(f.at("")).Follow(singleSignOn).Follow("Continue")
	customer := webtest.NewVisitor(t)
	customer.Get(testenv.Call(t, f.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme"}).GetUrl())
	for _, opener := range []*webtest.Visitor{v, staff, person} {
		opener.Get(f.at("organization?id=acme")).Press("Open the portal", nil).Is(http.StatusOK)
	}
	only := *f.Config.SingleSignOn
	only.Only = true
	f.Config.SingleSignOn = &only
	node := f.AddNode()
	root := node.URL + "/console/"

	for visitor, status := range map[*webtest.Visitor]int{v: http.StatusUnauthorized, staff: http.StatusUnauthorized, person: http.StatusOK, customer: http.StatusOK} {
		visitor.Get(node.URL + "/portal/").Is(status)
	}
	page := v.Get(root).Is(http.StatusUnauthorized, "Your session has ended")
	expect(t, "the page asks for a key", strings.Contains(page.Body, `name="key"`), false)
	v.Post(root+"sign-in", url.Values{"key": {testenv.AdminKey}}).Is(http.StatusForbidden, "Keys do not open")
	v.Get(node.Console.Link(testenv.AdminKey)).Is(http.StatusForbidden, "Keys do not open")
	page.Follow(singleSignOn).Follow("Continue").Is(http.StatusOK, danasAddress)
	node.API.CreateOrganization("initech")
}
