package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func (s *scene) removeAlertAddress(email string) {
	s.t.Helper()
	testenv.Call(s.t, s.Organizations.RemoveAlertAddress, &redialv1.RemoveAlertAddressRequest{OrganizationId: "acme", Email: email})
}

func TestEachConfirmedAddressGetsANoticeOnceWhateverBecomesOfTheOthers(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusInternalServerError)
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{OwnerEmails: []string{"away@example.com", "owner@example.com", "both@example.com"}})
	for _, name := range []string{"ann", "full", "BOTH", "removed"} {
		s.ConfirmAlertAddress(s.AddAlertAddress("acme", name+"@example.com"))
	}
	s.removeAlertAddress("Removed@example.com")
	s.AddAlertAddress("acme", "unconfirmed@example.com")
	s.createKey("acme", "read")
	links := len(s.Mail.Messages())
	recipients := func() (all []string) {
		for _, m := range s.Mail.Messages()[links:] {
			all = append(all, m.To...)
		}
		return all
	}

	s.Mail.PutOff("full@example.com", "away@example.com")
	s.publish()
	testenv.Eventually(t, "the others' notices", func() bool { return len(recipients()) >= 3 })
	expectSet(t, "the first recipients", recipients(), "owner@example.com", "both@example.com", "ann@example.com")
	s.Mail.PutOff()

	for _, m := range s.SettleMail()[links:] {
		expectMention(t, m.Subject, "is degraded")
		expect(t, "an owner is named to another", strings.Contains(m.Raw, "owner@") && strings.Join(m.To, " ") != "owner@example.com", false)
		expect(t, "a command is shown", strings.Contains(m.Text, "curl"), false)
	}
	expectSet(t, "all recipients", recipients(), "owner@example.com", "both@example.com", "ann@example.com", "full@example.com", "away@example.com")

	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
	s.Settle()
	expect(t, "rows left", s.Count(`SELECT (SELECT count(*) FROM redial.alert_addresses) + (SELECT count(*) FROM redial.alert_links)`), 0)
}

func TestAnAlertLinkConfirmsItsAddressForThreeDaysAndDoesNothingElse(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{Name: new("Buy now")})
	code, late := s.AddAlertAddress("acme", "Buy now <ann@example.com>"), s.AddAlertAddress("acme", "late@example.com")
	removed := s.AddAlertAddress("acme", "bo@example.com")
	s.removeAlertAddress("bo@example.com")
	s.AddAlertAddress("acme", "bo@example.com")
	expectDead := func(code string) {
		req := &redialv1.ConfirmAlertAddressRequest{Code: code}
		testenv.Refused(t, connect.CodeUnauthenticated, s.As(code).Organizations.ConfirmAlertAddress, req)
		testenv.Refused(t, connect.CodeNotFound, s.Organizations.ConfirmAlertAddress, req)
	}

	mail := s.Mail.Messages()[0]
	expect(t, "the customer's words are in the mail", strings.Contains(mail.Raw, "Buy") || strings.Contains(mail.Raw, "acme"), false)
	expect(t, "codes stored", s.Count(`
		SELECT count(*) FROM (SELECT encode(digest, 'escape') FROM redial.alert_links UNION ALL SELECT args::text FROM redial.river_job) stored (text)
		WHERE text LIKE '%rdl_confirm%'`), 0)
	for _, rpc := range everyRPC() {
		if !mayCall("confirm", rpc) {
			outcome, _ := s.outcome(rpc, code, nil)
			expect(t, string(rpc.Name()), outcome, "permission_denied")
		}
	}
	expectDead(removed)

	s.Clock.Advance(3*oneDay - oneDay/24)
	s.expectLogged(func() { s.ConfirmAlertAddress(code) }, "ConfirmAlertAddress acme [] ann@example.com")
	s.expectLogged(func() { s.ConfirmAlertAddress(code) })
	s.Clock.Advance(oneDay / 24)
	expectDead(late)
}

func TestAlertAddressesCannotBeUsedToFloodAMailbox(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	add := func(organizationID, email string) error {
		_, err := s.Organizations.AddAlertAddress(t.Context(), &redialv1.AddAlertAddressRequest{OrganizationId: organizationID, Email: email})
		return err
	}
	expectRefused := func(email, mention string) {
		err := add("acme", email)
		expect(t, "code", connect.CodeOf(err), connect.CodeResourceExhausted)
		expectMention(t, fmt.Sprint(err), mention)
	}
	addAndRemove := func(email string) {
		expect(t, "adding "+email, add("acme", email), nil)
		s.removeAlertAddress(email)
	}

	for _, spelling := range []string{"ann@example.com", "A.nn@Example.com", "ann+1@example.com"} {
		addAndRemove(spelling)
	}
	expectRefused("ann+2@example.com", "3 links")
	expect(t, "another organization's adding", add("globex", "ann@example.com"), nil)
	for i := range 27 {
		addAndRemove(fmt.Sprintf("other%d@example.com", i))
	}
	expectRefused("bo@example.com", "30 links")

	s.Clock.Advance(oneDay)
	addAndRemove("ann@example.com")
	errs := together(12, func(i int) error { return add("acme", fmt.Sprintf("kept%d@example.com", i)) })
	expect(t, "addresses refused", len(slices.DeleteFunc(errs, func(err error) bool { return err == nil })), 2)
	expectRefused("bo@example.com", "10 alert addresses")
}
