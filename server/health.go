package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
)

type healthService struct{ Config }

// live answers as long as the process does. A restart would not cure a database
// outage, so an outage only makes the node unready.
func (*healthService) live(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, "ok")
}

// ready names a failing background task, but stays 200. A stalled outbox stalls on all
// nodes alike, and taking them all out of service would stop the API as well.
func (s *healthService) ready(w http.ResponseWriter, r *http.Request) {
	if s.Ready(r.Context()) != nil {
		http.Error(w, "the database is unavailable, or takes no writes", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
	for _, task := range s.FailingTasks() {
		fmt.Fprintf(w, "warning: %s is failing\n", task)
	}
}

func (s *healthService) Check(ctx context.Context, req *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	switch {
	case req.Service != "" && !slices.Contains(services, req.Service):
		return nil, connect.NewError(connect.CodeNotFound, fmt.Errorf("there is no service %.128q", req.Service))
	case s.Ready(ctx) != nil:
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil //nolint:nilerr // The failure is the answer.
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
}
