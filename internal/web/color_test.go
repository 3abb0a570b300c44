package web

import (
	"math/rand/v2"
	"testing"
)

func TestContrastIsAsPublished(t *testing.T) {
	// #767676 is the lightest grey that passes on white.
	if passes, fails := contrast(Color{0x76, 0x76, 0x76}, white), contrast(Color{0x77, 0x77, 0x77}, white); passes < minContrast || fails >= minContrast {
		t.Errorf("got the ratios %v and %v, want them either side of %v", passes, fails, minContrast)
	}
}

func TestAnyAccentLeavesTextReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accents := []Color{black, white, lightGround, darkGround}
	for range 1000 {
		accents = append(accents, Color{uint8(random.Uint32()), uint8(random.Uint32()), uint8(random.Uint32())})
	}
	for _, c := range accents {
		if worst := min(contrast(c.ink(), c), contrast(c.readableOn(lightGround), white), contrast(c.readableOn(darkGround), darkGround)); worst < minContrast {
			t.Errorf("%v gives a contrast of %v", c, worst)
		}
	}
}
