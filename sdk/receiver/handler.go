package receiver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
)

// maxBodyBytes leaves ample room around the 1 MiB of data that an event can have.
const maxBodyBytes = 2 << 20

// A HandlerConfig describes the receiving end of one webhook.
type HandlerConfig struct {
	// Secret is the webhook's signing secret, "whsec_…". While a rotation overlaps,
	// requests are signed with the old one and the new one, so either will do. If the
	// secret was imported in another form, give the webhook's standard_secret.
	Secret string
	// PublicKey, "whpk_…", takes the place of Secret for a webhook with the signature
	// scheme ed25519. The receiver then holds nothing with which to forge a request.
	PublicKey string
	// Store must make the event durable before it returns nil, and should do nothing
	// slower. It may see an event more than once. [Inbox.Store] fits.
	Store func(context.Context, Event) error
	// DataOnly says that the webhook's body_format is "data": its bodies have no envelope.
	DataOnly bool
	// Log is told when Store fails. The default is [slog.Default].
	Log *slog.Logger
}

// NewHandler returns a handler that answers 204 only when a request has been verified and
// stored. Otherwise its answer is an error, whose text shows in the webhook's attempt log.
func NewHandler(cfg HandlerConfig) (http.Handler, error) {
	verifier, err := NewVerifier(VerifierConfig{Secret: cfg.Secret, PublicKey: cfg.PublicKey, DataOnly: cfg.DataOnly})
	if err != nil {
		return nil, err
	}
	if cfg.Store == nil {
		return nil, errors.New("a handler needs a Store function, such as an inbox's")
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	return &handler{cfg: cfg, verifier: verifier}, nil
}

type handler struct {
	cfg      HandlerConfig
	verifier *Verifier
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
		return
	}
	if status, err := h.receive(r.Context(), r.Header, http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// receive returns the status and the text of a refusal, or a nil error.
func (h *handler) receive(ctx context.Context, header http.Header, content io.Reader) (int, error) {
	body, err := io.ReadAll(content)
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge, errors.New("the body is larger than 2 MiB")
	} else if err != nil {
		// Every policy retries a 408, and a 400 could end the delivery.
		return http.StatusRequestTimeout, errors.New("the body did not arrive whole; send it again")
	}
	event, err := h.verifier.Verify(header, body)
	if errors.As(err, new(signatureError)) {
		return http.StatusUnauthorized, err
	} else if err != nil {
		return http.StatusBadRequest, err
	}
	if err := h.cfg.Store(ctx, event); err != nil {
		h.cfg.Log.ErrorContext(ctx, "could not store a webhook", "event_id", event.ID, "error", err)
		return http.StatusServiceUnavailable, errors.New("the event could not be stored; send it again")
	}
	return 0, nil
}
