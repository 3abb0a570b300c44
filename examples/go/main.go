// This program is a whole webhook receiver. It tracks the status of emails and the cost of
// text messages, and gets both right whatever the order and the number of deliveries.
//
//	DATABASE_URL=postgres://… WEBHOOK_SECRET=whsec_… go run ./examples/go
//
// It takes webhooks at POST /webhooks, and answers GET /emails/{id} and GET /sms/{id}.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	databaseURL, secret := os.Getenv("DATABASE_URL"), os.Getenv("WEBHOOK_SECRET")
	if databaseURL == "" || secret == "" {
		return errors.New("set DATABASE_URL to a PostgreSQL database and WEBHOOK_SECRET to the webhook's secret")
	}
	db, err := sql.Open("pgx", databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	inbox := receiver.NewInbox(db)
	if err := inbox.Migrate(ctx); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}

	webhooks, err := receiver.NewHandler(receiver.HandlerConfig{Secret: secret, Store: inbox.Store})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /webhooks", webhooks)
	mux.Handle("GET /emails/{id}", show(db, "email", viewEmail))
	mux.Handle("GET /sms/{id}", show(db, "sms", viewSMS))
	server := &http.Server{Handler: mux, ReadTimeout: 30 * time.Second}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "9000"))
	if err != nil {
		return err
	}
	fmt.Printf("receiving at http://%s/webhooks\n", listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		inbox.Work(ctx, receiver.WorkerConfig{Process: process})
		return server.Close() // A request that this cuts off is unacknowledged, and will come again.
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
