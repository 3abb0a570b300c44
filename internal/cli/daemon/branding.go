package daemon

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redial-webhooks/redial/internal/web"
)

const maxPortalNameLength = 60

// Branding holds the flags that make the portal the operator's own.
type Branding struct {
	PortalName   string `env:"REDIAL_PORTAL_NAME" placeholder:"NAME" help:"The name at the top of the portal."`
	PortalLogo   string `env:"REDIAL_PORTAL_LOGO" placeholder:"FILE" help:"The portal's logo: a PNG, JPEG, GIF, WebP or SVG file of at most 1 MiB."`
	PortalAccent string `env:"REDIAL_PORTAL_ACCENT" placeholder:"COLOUR" help:"The colour of the portal's buttons and links, such as #0f766e."`
}

func (b Branding) brand() (brand web.Brand, err error) {
	brand.Name = strings.TrimSpace(b.PortalName)
	if !utf8.ValidString(brand.Name) || utf8.RuneCountInString(brand.Name) > maxPortalNameLength || strings.ContainsFunc(brand.Name, unicode.IsControl) {
		return brand, fmt.Errorf("REDIAL_PORTAL_NAME must be one line of at most %d characters, in UTF-8", maxPortalNameLength)
	}
	if text := strings.TrimSpace(b.PortalAccent); text != "" {
		accent, err := web.ParseColor(text)
		if err != nil {
			return brand, fmt.Errorf("REDIAL_PORTAL_ACCENT: %w", err)
		}
		brand.Accent = &accent
	}
	if path := strings.TrimSpace(b.PortalLogo); path != "" {
		if brand.Logo, err = readLogo(path); err != nil {
			return brand, fmt.Errorf("REDIAL_PORTAL_LOGO: %w", err)
		}
	}
	return brand, nil
}

func readLogo(path string) (*web.Logo, error) {
	if strings.Contains(path, "://") {
		return nil, errors.New("the portal loads nothing from other hosts; download the image and give its path")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give the path of an image file", err)
	}
	defer file.Close()
	return web.ReadLogo(file)
}
