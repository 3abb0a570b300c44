package web

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // For the stylesheet and the scripts.
	"encoding/hex"
	"net/http"
	"time"
)

var (
	//go:embed assets/style.css
	stylesheet []byte
	//go:embed assets/script.js
	script []byte
	//go:embed assets/live.js
	liveScript []byte
)

// An asset is a file that pages load. Its address has its version, so browsers keep it for good.
type asset struct {
	mediaType string
	content   []byte
	version   string
}

func newAsset(mediaType string, content []byte) asset {
	sum := sha256.Sum256(content)
	return asset{mediaType, content, hex.EncodeToString(sum[:8])}
}

// Assets serves the stylesheets, the scripts and the logo, under the pattern "{name}".
type Assets struct {
	brandName string
	root      string
	files     map[string]asset
}

// newAssets returns the assets of a brand, which browsers will find under the path root.
func newAssets(b Brand, root string) *Assets {
	logo := b.logo()
	return &Assets{b.Title(), root, map[string]asset{
		"style.css":  newAsset("text/css; charset=utf-8", stylesheet),
		"accent.css": newAsset("text/css; charset=utf-8", b.accent().stylesheet()),
		"script.js":  newAsset("text/javascript; charset=utf-8", script),
		"live.js":    newAsset("text/javascript; charset=utf-8", liveScript),
		"logo":       newAsset(logo.mediaType, logo.content),
	}}
}

func (s *Assets) url(name string) string { return s.root + "/" + name + "?v=" + s.files[name].version }

func (s *Assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a, ok := s.files[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	// During an upgrade a node may be asked for another node's version, which it must not fix in caches.
	if r.URL.Query().Get("v") == a.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	// An SVG logo may style itself, and may run nothing even when it is opened on its own.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	w.Header().Set("Content-Type", a.mediaType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(a.content))
}
