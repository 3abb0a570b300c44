package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBrandingTakesSettingsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	logo := writeLogo(t, "\uFEFF<svg xmlns='http://www.w3.org/2000/svg'></svg>")
	for _, accent := range []string{"#00aa77", " 00AA77 ", "#0a7"} {
		brand, err := Branding{PortalName: " Parcel ", PortalLogo: logo, PortalAccent: accent}.brand()
		if err != nil || brand.Name != "Parcel" || brand.Logo == nil || brand.Accent.String() != "#00aa77" {
			t.Errorf("with the accent %q, got %+v, %v", accent, brand, err)
		}
	}
}

func TestBadBrandingIsRefusedByName(t *testing.T) {
	t.Parallel()
	for want, branding := range map[string]Branding{
		"REDIAL_PORTAL_NAME must be one line":          {PortalName: "two\nlines"},
		`REDIAL_PORTAL_ACCENT: "teal" is not a colour`: {PortalAccent: "teal"},
		"download the image":                           {PortalLogo: "https://example.com/logo.png"},
		"give the path of an image file":               {PortalLogo: filepath.Join(t.TempDir(), "missing.png")},
		"REDIAL_PORTAL_LOGO: the file is not an image": {PortalLogo: writeLogo(t, "<html></html>")},
		"over 1 MiB": {PortalLogo: writeLogo(t, "GIF89a"+strings.Repeat("x", 1<<20))},
	} {
		if _, err := branding.brand(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q in it", err, want)
		}
	}
}

func writeLogo(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "logo")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
