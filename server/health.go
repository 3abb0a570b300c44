package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"golang.org/x/sync/singleflight"
)

const readyTimeout = 2 * time.Second

type healthService struct {
	Config
	// Anyone may probe, and the connection that answers is also the heartbeat's.
	probes singleflight.Group
}

// live answers as long as the process does. A restart would not cure a database
// outage, so that only makes the node unready.
func (*healthService) live(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, "ok")
}

func (s *healthService) ready(w http.ResponseWriter, r *http.Request) {
	if !s.isReady(r.Context()) {
		http.Error(w, "the database is unavailable", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *healthService) Check(ctx context.Context, req *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	switch {
	case req.Service != "" && !slices.Contains(services, req.Service):
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("there is no service %.128q", req.Service))
	case !s.isReady(ctx):
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
}

func (s *healthService) isReady(ctx context.Context) bool {
	_, err, _ := s.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
		defer cancel()
		return nil, s.Ready(ctx)
	})
	return err == nil
}
