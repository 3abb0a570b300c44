package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// fileVariable saves a text, and returns the setting of a variable's twin that names the file.
func fileVariable(t *testing.T, variable, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a secret.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return variable + "_FILE=" + path
}

func TestSecretsComeFromFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const secondKey = "3f9a1c07be52d8460a7e19cb"
	files := []string{
		fileVariable(t, "REDIAL_DATABASE_URL", testenv.Database(t)+"\n"),
		fileVariable(t, "REDIAL_ADMIN_KEY", "\ufeff"+testenv.AdminKey+"\r\n\r\n# Since May.\r\n"+secondKey+" \r\n"),
		fileVariable(t, "REDIAL_ENCRYPTION_KEY", testenv.EncryptionKey+"\n"+keyring.NewKey()),
	}
	node := testenv.Start(t, testenv.Command(t, files, "serve", "--listen", "127.0.0.1:0"))
	url := node.WaitForOutput(`msg=serving url=(\S+)`)[1]
	testenv.NewAPI(t, url, testenv.AdminKey).CreateOrganization("acme")

	utf16 := "\xff\xfe" + strings.Join(strings.Split(secondKey+"\r\n", ""), "\x00") + "\x00"
	client := []string{"REDIAL_URL=" + url, fileVariable(t, "REDIAL_API_KEY", utf16)}
	expectMention(t, testenv.Run(t, testenv.Command(t, client, "organizations", "list")), "acme")
	expectMention(t, testenv.Run(t, testenv.Command(t, files, "migrate")), "up to date")
	expectMention(t, testenv.Run(t, testenv.Command(t, files, "keys", "reencrypt")), "re-encrypted: 0.")
}

func TestAWeakKeyOrAMistakenSecretStopsTheStart(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	// Were a mistake accepted, the node would fail at this database, with another message.
	database := "REDIAL_DATABASE_URL=postgres:///redial?host=" + t.TempDir()
	keyFile := fileVariable(t, "REDIAL_ADMIN_KEY", testenv.AdminKey)
	_, path, _ := strings.Cut(keyFile, "=")
	for _, c := range []struct{ variable, flag, want string }{
		{"REDIAL_ADMIN_KEY=" + secret, "", "fewer than 24 characters; make a good one with `redial keys generate`"},
		{fileVariable(t, "REDIAL_ADMIN_KEY", secret), "", "fewer than 24 characters"},
		{"", "--admin-key=@/some/file", "set REDIAL_ADMIN_KEY_FILE"},
		{"REDIAL_ADMIN_KEY=" + path, "", "set REDIAL_ADMIN_KEY_FILE"},
		{keyFile, "--admin-key=" + secret, "keep one"},
		{fileVariable(t, "REDIAL_DATABASE_URL", secret), "", "REDIAL_DATABASE_URL_FILE is set, and so is REDIAL_DATABASE_URL"},
		{"REDIAL_ADMIN_KEY_FILE=" + secret, "", "REDIAL_ADMIN_KEY_FILE: no such file"},
		{"REDIAL_ADMIN_KEY_FILE=" + t.TempDir(), "", "is a directory"},
		{fileVariable(t, "REDIAL_ADMIN_KEY", "REDIAL_ADMIN_KEY="+secret), "", "the value alone"},
		{fileVariable(t, "REDIAL_ENCRYPTION_KEY", "\xc3\x28"+secret), "", "must be text"},
		{fileVariable(t, "REDIAL_OIDC_CLIENT_SECRET", secret), "", "single sign-on needs all of"},
		{fileVariable(t, "REDIAL_SMTP_URL", "\r\n"), "", "REDIAL_SMTP_URL_FILE: the file is empty"},
		{fileVariable(t, "REDIAL_EGRESS_PROXY", secret+"\n"+secret), "", "REDIAL_EGRESS_PROXY_FILE: the file has several lines"},
	} {
		output, err := testenv.Command(t, []string{database, c.variable}, strings.Fields("serve --listen 127.0.0.1:0 "+c.flag)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), c.want) || strings.Contains(string(output), secret) {
			t.Errorf("%s %s: got %v and %q, want a failure with %q and no secret", c.variable, c.flag, err, output, c.want)
		}
	}
}
