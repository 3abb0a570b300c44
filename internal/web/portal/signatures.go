package portal

import (
	"net/http"
	"slices"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/web"
)

// A sample verifies a request with the Standard Webhooks library of one language.
type sample struct{ language, install, code string }

var samples = []sample{
	{"Node.js", "npm install standardwebhooks", `import { Webhook } from "standardwebhooks";

const verifier = new Webhook(process.env.WEBHOOK_SECRET);

app.post("/webhooks", express.raw({ type: "application/json", limit: "2mb" }), async (req, res) => {
  let event;
  try {
    event = verifier.verify(req.body, req.headers);
  } catch {
    return res.sendStatus(401);
  }
  await storeOnce(req.headers["webhook-id"], event);
  res.sendStatus(204);
});`},
	{"Python", "pip install standardwebhooks", `from standardwebhooks import Webhook, WebhookVerificationError

verifier = Webhook(os.environ["WEBHOOK_SECRET"])

@app.post("/webhooks")
def receive():
    try:
        event = verifier.verify(request.get_data(), dict(request.headers))
    except WebhookVerificationError:
        return "", 401
    store_once(request.headers["webhook-id"], event)
    return "", 204`},
	{"Go", "go get github.com/standard-webhooks/standard-webhooks/libraries", `import standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

// Make the verifier with standardwebhooks.NewWebhook(secret).
func receive(verifier *standardwebhooks.Webhook) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2<<20))
		if err != nil || verifier.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if err := storeOnce(r.Header.Get("webhook-id"), body); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}
}`},
}

// A schemeGuide tells a receiver's owner how to verify one of the additional signatures.
type schemeGuide struct{ scheme, name, steps string }

var schemeGuides = []schemeGuide{
	{signature.Svix, "Svix style", "The three svix- headers have the same values as the webhook- headers, so Svix's libraries verify them."},
	{signature.Stripe, "Stripe style", "The header has t= with the time, and a v1= for each live secret. Join the time and the raw body with a full stop, " +
		"compute the HMAC-SHA256 with the secret's whole text as the key, and compare it in hexadecimal. Stripe's libraries do this."},
	{signature.GitHub, "GitHub style", "Compute the HMAC-SHA256 of the raw body with the secret's whole text as the key. The header has sha256= and the result in hexadecimal. " +
		"Only the newest secret signs."},
	{signature.Shopify, "Shopify style", "Compute the HMAC-SHA256 of the raw body with the secret's whole text as the key. The header has the result in base64. " +
		"Only the newest secret signs."},
	{signature.Ed25519, "Ed25519", "The entry of webhook-signature that begins with v1a, signs the same content as the standard signature. " +
		"Verify it with the public key on the webhook's Secret page: drop whpk_ and decode the rest from base64."},
}

// guidesFor returns the guides to the schemes that the webhooks have.
func guidesFor(hooks []*redialv1.Webhook) []schemeGuide {
	return slices.DeleteFunc(slices.Clone(schemeGuides), func(g schemeGuide) bool {
		return !slices.ContainsFunc(hooks, func(hook *redialv1.Webhook) bool { return signature.Has(hook.GetSignatures(), g.scheme) })
	})
}

func schemeName(s *redialv1.Signature) string {
	if i := slices.IndexFunc(schemeGuides, func(g schemeGuide) bool { return g.scheme == s.GetScheme() }); i >= 0 {
		return schemeGuides[i].name
	}
	return s.GetScheme()
}

// signatureHeader returns the header in which to find a signature.
func signatureHeader(s *redialv1.Signature) string {
	if names := signature.HeaderNames(s); len(names) > 0 {
		return names[len(names)-1] // Svix's id and timestamp come before its signature.
	}
	return "webhook-signature"
}

// newestSecretOnly reports whether a rotation ends one of a webhook's signatures at once.
func newestSecretOnly(hook *redialv1.Webhook) bool {
	return signature.Has(hook.GetSignatures(), signature.GitHub) || signature.Has(hook.GetSignatures(), signature.Shopify)
}

func (v *visit) showSignatures(r *http.Request) (http.Handler, error) {
	list, err := v.webhooks.ListWebhooks(r.Context(), &redialv1.ListWebhooksRequest{PageSize: rowsPerPage, PageToken: v.Query.Get("page")})
	return web.Page(http.StatusOK, signaturesPage(v, list.GetWebhooks(), list.GetNextPageToken())), err
}
