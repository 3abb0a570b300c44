package web

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
)

// minContrast is what WCAG 2 asks of text at level AA.
const minContrast = 4.5

// A Color is red, green and blue in sRGB.
type Color [3]uint8

var (
	black = Color{}
	white = Color{0xff, 0xff, 0xff}
	// In each theme of style.css, the background on which text is hardest to read.
	lightGround = Color{0xf1, 0xf2, 0xf5}
	darkGround  = Color{0x22, 0x25, 0x2d}
)

// ParseColor reads three or six hexadecimal digits, with or without a # before them.
func ParseColor(text string) (Color, error) {
	digits := []byte(strings.TrimPrefix(text, "#"))
	if len(digits) == 3 {
		digits = []byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]}
	}
	channels, err := hex.AppendDecode(nil, digits)
	if err != nil || len(channels) != len(Color{}) {
		return Color{}, fmt.Errorf("%.32q is not a colour; write it in hexadecimal, such as #0f766e", text)
	}
	return Color(channels), nil
}

func (c Color) String() string { return "#" + hex.EncodeToString(c[:]) }

// stylesheet makes the colour the accent. Buttons keep it exactly; links get the nearest
// shade that can be read in each theme.
func (c Color) stylesheet() []byte {
	return fmt.Appendf(nil, ":root { --accent: %s; --on-accent: %s; --link: light-dark(%s, %s); }\n",
		c, c.ink(), c.readableOn(lightGround), c.readableOn(darkGround))
}

// ink returns the colour for text on this one.
func (c Color) ink() Color {
	if contrast(c, white) >= minContrast {
		return white
	}
	return black
}

// readableOn darkens or lightens the colour until it stands out from a background.
func (c Color) readableOn(ground Color) Color {
	shade, limit := c, ground.ink()
	for percent := 1; contrast(shade, ground) < minContrast; percent++ {
		for i := range shade {
			shade[i] = uint8((int(c[i])*(100-percent) + int(limit[i])*percent) / 100)
		}
	}
	return shade
}

// contrast and luminance are as WCAG 2 defines them.
func contrast(a, b Color) float64 {
	x, y := a.luminance()+0.05, b.luminance()+0.05
	return max(x, y) / min(x, y)
}

func (c Color) luminance() (sum float64) {
	for i, weight := range [...]float64{0.2126, 0.7152, 0.0722} {
		if level := float64(c[i]) / 255; level <= 0.04045 {
			sum += weight * level / 12.92
		} else {
			sum += weight * math.Pow((level+0.055)/1.055, 2.4)
		}
	}
	return sum
}
