package demo_test

import (
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestDemoRecoversFromAnOutageAndHandsOver(t *testing.T) {
	testenv.Slow(t)
	testenv.Program(t, "curl")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	scratch := t.TempDir()
	demo := testenv.Start(t, testenv.Command(t, []string{"TMPDIR=" + scratch}, "demo", "--listen", taken.Addr().String()))

	demo.WaitForOutput(`(?s)try 1 +503 failed, retry in .*try 2 +204 delivered` +
		`.*goes down.*is degraded.*is paused.*Organization: Acme.*active again, and sends the 5 events.*replay 204 delivered` +
		`.*10 events published, 10 verified and stored by the receiver, 0 missing`)
	pasted := demo.WaitForOutput(`(?s)\n(export REDIAL_URL=.*?)\n\n.*\n(http://\S+/portal/\S*)\n.*\n(http://\S+/console/\S*)\n.*Ctrl-C`)

	answer, err := exec.Command("sh", "-c", pasted[1]).Output()
	eventID := regexp.MustCompile(`evt_\w+`).Find(answer)
	if err != nil || eventID == nil {
		t.Fatalf("the pasted commands gave %q, %v; want an event's id", answer, err)
	}
	demo.WaitForOutput(string(eventID) + `.* 204 delivered`)

	jar, _ := cookiejar.New(nil) // It has no way to fail.
	for _, link := range pasted[2:] {
		page, err := (&http.Client{Jar: jar}).Get(link)
		if err != nil {
			t.Fatal(err)
		}
		page.Body.Close()
		if page.StatusCode != http.StatusOK || page.Request.URL.RawQuery != "" {
			t.Errorf("%s led to %s with %s, want a signed-in page", link, page.Request.URL, page.Status)
		}
	}

	if files, _ := os.ReadDir(scratch); len(files) == 0 {
		t.Error("the database is not in the temporary directory")
	}
	if code := demo.Stop(syscall.SIGINT); code != 0 {
		t.Errorf("got exit code %d after Ctrl-C, want 0", code)
	}
	if files, _ := os.ReadDir(scratch); len(files) > 0 {
		t.Errorf("the demo left %v behind", files)
	}
}
