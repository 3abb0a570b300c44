package portal

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// showSecret leaves the secret out of the page until it is asked for, or is new.
func (v *visit) showSecret(r *http.Request) (http.Handler, error) {
	if !v.canWrite() {
		return nil, readOnly
	}
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	var res *redialv1.GetWebhookSecretResponse
	if v.query.Has("reveal") || v.confirms(noticeCreated, noticeRotated) {
		res, err = v.webhooks.GetWebhookSecret(r.Context(), &redialv1.GetWebhookSecretRequest{WebhookId: hook.GetId()})
	}
	return page(http.StatusOK, secretPage(v, hook, res, newForm(nil))), err
}

func (v *visit) rotateSecret(r *http.Request) (http.Handler, error) {
	hook, err := v.getWebhook(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	f := newForm(r.PostForm)
	overlap, err := time.ParseDuration(f.text("overlap"))
	if err != nil {
		f.fault("overlap", "Choose how long the old secret goes on signing")
	} else if _, err := v.webhooks.RotateWebhookSecret(r.Context(), &redialv1.RotateWebhookSecretRequest{WebhookId: hook.GetId(), Overlap: durationpb.New(overlap)}); err != nil {
		v.refuse(r, f, err, "overlap")
	}
	if !f.valid() {
		return page(f.status, secretPage(v, hook, nil, f)), nil
	}
	return v.done(noticeRotated, "webhooks", hook.GetId(), "secret"), nil
}
