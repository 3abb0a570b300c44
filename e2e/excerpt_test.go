package e2e

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
)

func TestAnAttemptSaysWhetherItsAnswerWasCut(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	for name, c := range map[string]struct {
		header              http.Header
		bodyBytes           int
		bodyCut, headersCut bool
	}{
		"a short answer":         {bodyBytes: 10},
		"a body that just fits":  {header: http.Header{"Content-Length": {"4096"}}, bodyBytes: 4096},
		"a long body":            {bodyBytes: 4097, bodyCut: true},
		"a body that breaks off": {header: http.Header{"Content-Length": {"100"}}, bodyBytes: 10, bodyCut: true},
		"a long header":          {header: http.Header{"X-Trace": {strings.Repeat("x", 3000)}}, headersCut: true},
	} {
		s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), c.header)
			_, _ = io.WriteString(w, strings.Repeat("x", c.bodyBytes))
		})
		s.Clock.Advance(instant)
		s.publish()

		attempt := s.Attempts(s.hook)[0]
		expect(t, name+": the body is cut", attempt.GetResponseBodyTruncated(), c.bodyCut)
		expect(t, name+": the headers are cut", attempt.GetResponseHeadersTruncated(), c.headersCut)
	}
}
