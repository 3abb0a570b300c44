package web

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxLogoBytes = 1 << 20

// A Brand is how the operator wants the pages to look. Any part may be left out.
type Brand struct {
	Name   string
	Logo   *Logo
	Accent *Color
}

// Title returns the name that pages show.
func (b Brand) Title() string { return cmp.Or(b.Name, "Redial") }

func (b Brand) accent() Color { return *cmp.Or(b.Accent, &Color{0x43, 0x53, 0xd9}) }

// A Logo is an image that browsers can show.
type Logo struct {
	mediaType string
	content   []byte
}

// ReadLogo reads a PNG, JPEG, GIF, WebP or SVG image of at most 1 MiB.
func ReadLogo(r io.Reader) (*Logo, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxLogoBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxLogoBytes {
		return nil, errors.New("the image is over 1 MiB; use a smaller one, as it is shown 28 pixels high")
	}
	if mediaType := http.DetectContentType(content); strings.HasPrefix(mediaType, "image/") {
		return &Logo{mediaType, content}, nil
	}
	var root struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(content))
	// Drawing programs declare entities and encodings of their own, and only the root's name matters.
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if decoder.Decode(&root) != nil {
		return nil, errors.New("the file is not an image; give a PNG, JPEG, GIF or WebP file, or an SVG file with its xmlns")
	}
	return &Logo{"image/svg+xml", content}, nil
}

// logo returns the operator's logo, or else a turning arrow in the accent colour.
func (b Brand) logo() *Logo {
	const mark = `<svg xmlns="http://www.w3.org/2000/svg" width="28" height="28" viewBox="0 0 28 28">` +
		`<rect width="28" height="28" rx="7" fill="%s"/>` +
		`<path d="M20 15a6.1 6.1 0 1 1-1.7-5.3L20 11.5m0-4v4h-4" fill="none" stroke="%s" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`
	return cmp.Or(b.Logo, &Logo{"image/svg+xml", fmt.Appendf(nil, mark, b.accent(), b.accent().ink())})
}
