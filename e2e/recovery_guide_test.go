package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestTheRecoveryGuideWorksAsPasted(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Program(t, "curl")
	s := newScene(t, "strict", http.StatusOK, http.StatusForbidden)
	acknowledged := s.publish()
	itsDelivery := s.latest().GetId()
	events := append(s.publishMany(20), s.publish(), acknowledged)
	s.advance(2 * oneDay)
	s.expectStatus("paused")
	s.receiver.Answer(http.StatusOK)
	s.arrivals()
	key := testenv.Call(t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Name: "guide", Scope: "manage"})

	guide, err := os.ReadFile("../docs/customers/recovering-from-an-outage.md")
	expect(t, "reading the guide", err, nil)
	blocks := column(regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1), func(match []string) string { return match[1] })
	filledIn := strings.NewReplacer("https://webhooks.example.com", s.URL, "KEY=…", "KEY="+key.GetToken(), "whk_…", s.hook, "dlv_…", itsDelivery)
	script := filledIn.Replace(strings.Join(blocks, "\n"))
	if !strings.Contains(script, "REDIAL_URL="+s.URL+" ") {
		t.Fatalf("the script is not aimed at the test's server:\n%s", script)
	}
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	s.Settle()

	if err != nil || strings.Contains(string(output), `"code":`) {
		t.Fatalf("got error %v and output %s", err, output)
	}
	expectMention(t, string(output), `"count":21`)
	expectSet(t, "requests after the test request", s.awaitArrivals(1)[1:], events...)
}
