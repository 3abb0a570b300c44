package portal

import "net/http"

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

func (v *visit) showSignatures(*http.Request) (http.Handler, error) {
	return page(http.StatusOK, signaturesPage(v)), nil
}
