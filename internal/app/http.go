package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// An httpServer holds its port from the start, so that a port in use is reported at
// once and callers that come early wait instead of being refused.
type httpServer struct {
	listener net.Listener
	server   *http.Server
}

func (a *App) listen(setting, address string) (*httpServer, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; set %s to a free host:port", err, setting)
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true) // For gRPC.
	s := &httpServer{listener: listener, server: &http.Server{
		Protocols:         &protocols,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(a.cfg.Log.Handler(), slog.LevelWarn),
	}}
	a.servers = append(a.servers, s)
	return s, nil
}

func (s *httpServer) url() string { return "http://" + s.listener.Addr().String() }

func (s *httpServer) serve(handler http.Handler) {
	s.server.Handler = handler
	go func() {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.server.ErrorLog.Printf("stopped serving on %s: %v", s.listener.Addr(), err)
		}
	}()
}

func (s *httpServer) stop(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
	s.listener.Close() // In case it was never served.
}
