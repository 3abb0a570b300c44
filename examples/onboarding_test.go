package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestTheOnboardingPageTakesACustomerFromNothingToABill(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Program(t, "jq")
	env, receiver, dir := testenv.New(t), testenv.NewReceiver(t), t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(dir, "redial")); err != nil {
		t.Fatal(err)
	}
	var steps strings.Builder
	for _, name := range []string{"keys", "contract", "organization", "link", "webhook", "publish", "usage"} {
		steps.WriteString(example(t, "docs/publishers/onboarding.md", name))
	}
	cmd := withServer(script(steps.String()), env.URL)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH"), "ACME_URL="+receiver.URL)

	output := testenv.Run(t, cmd)
	env.Settle()

	if !regexp.MustCompile(`(?s)retention +7d.*/portal/.*whsec_.*\nacme,[\d-]+,1,14,1,`).MatchString(output) {
		t.Errorf("the output lacks the default retention, a link, a secret or the usage:\n%s", output)
	}
	if requests := receiver.Requests(); len(requests) != 1 || !strings.Contains(string(requests[0].Body), `{"invoice":42}`) {
		t.Errorf("the receiver got %v, want the event", requests)
	}
}
