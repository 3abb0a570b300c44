package testenv

import (
	"context"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// Resolver asks a name server of the test's own, by which every name is
// 127.0.0.1, except that those that begin with "missing" do not exist.
func Resolver(t testing.TB) *net.Resolver {
	t.Helper()
	server, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			var m dnsmessage.Message
			n, client, err := server.ReadFrom(buffer)
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			m.Response, m.RecursionAvailable = true, true
			if q := m.Questions[0]; strings.HasPrefix(q.Name.String(), "missing") {
				m.RCode = dnsmessage.RCodeNameError
			} else if q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
			}
			reply, _ := m.Pack() // Without an answer the lookup fails, and so does the test.
			_, _ = server.WriteTo(reply, client)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", server.LocalAddr().String())
	}}
}
