package svixapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/svix/wire"
)

const secretPrefix = "whsec_"

// withSecretPrefix adds the prefix that Svix lets a secret leave out.
func withSecretPrefix(secret string) string {
	if secret == "" {
		return ""
	}
	return secretPrefix + strings.TrimPrefix(secret, secretPrefix)
}

func (r *request) getSecret(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	res, err := r.redial.Webhooks.GetWebhookSecret(ctx, &redialv1.GetWebhookSecretRequest{WebhookId: hook.GetId()})
	return answer{http.StatusOK, wire.Secret{Key: res.GetStandardSecret()}}, err
}

func (r *request) rotateSecret(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	var (
		key   string
		grace *int32
	)
	if _, err := r.read(fields{"key": &key, "gracePeriodSeconds": &grace}); err != nil {
		return answer{}, err
	}
	_, err = r.redial.Webhooks.RotateWebhookSecret(ctx, &redialv1.RotateWebhookSecretRequest{
		WebhookId: hook.GetId(), Secret: withSecretPrefix(key), Overlap: seconds(grace), RequestId: r.keyDigest(),
	})
	return noContent, err
}

func seconds(n *int32) *durationpb.Duration {
	if n == nil {
		return nil
	}
	return &durationpb.Duration{Seconds: int64(*n)}
}

// getHeaders lists every header as sensitive, since Redial reveals no header's value.
func (r *request) getHeaders(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	names := append([]string{}, slices.Sorted(maps.Keys(hook.GetHeaders()))...)
	return answer{http.StatusOK, wire.Headers{Headers: map[string]string{}, Sensitive: names}}, err
}

func (r *request) updateHeaders(ctx context.Context) (answer, error) {
	hook, err := r.endpoint(ctx)
	if err != nil {
		return answer{}, err
	}
	var (
		changes map[string]*string // Older clients delete a header with null.
		deleted []string
	)
	into, headers := fields{"headers": &changes}, make(map[string]string)
	if r.patches() {
		into["deleteHeaders"] = &deleted
		maps.Copy(headers, hook.GetHeaders()) // A masked value keeps the stored one.
	}
	if _, err := r.read(into, "headers"); err != nil {
		return answer{}, err
	}
	for _, name := range slices.AppendSeq(deleted, maps.Keys(changes)) {
		maps.DeleteFunc(headers, func(stored, _ string) bool { return strings.EqualFold(stored, name) })
	}
	for name, value := range changes {
		if value != nil {
			headers[name] = *value
		}
	}
	_, err = r.redial.Webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{
		WebhookId: hook.GetId(), Etag: hook.GetEtag(), Headers: headers, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"headers"}},
	})
	return noContent, err
}
