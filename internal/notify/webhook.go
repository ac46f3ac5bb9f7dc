package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// standardKeyPrefix marks a base64 signing key in the Standard Webhooks scheme, which this notifier follows so that
// receivers can verify with a ready-made library.
const standardKeyPrefix = "whsec_"

func webhookNotifier() notifier {
	return notifier{
		key:      "webhook",
		options:  []string{"secret_env"},
		chosen:   func(t Target) bool { return t.Webhook != "" },
		validate: validateWebhook,
		detail:   func(t Target) string { return origin(t.Webhook) },
		send:     sendWebhook,
	}
}

func validateWebhook(t Target) error {
	if _, ok := variableIn(t.Webhook); !ok {
		if err := checkPlainURL(t.Webhook); err != nil {
			return fmt.Errorf("webhook %w; write `webhook: https://example.com/hook` or `webhook: $HOOK_URL`", err)
		}
	}
	return checkVariable("secret_env", t.SecretEnv)
}

func sendWebhook(ctx context.Context, d *delivery) error {
	address, err := d.address(d.target.Webhook)
	if err != nil {
		return err
	}
	body, err := json.Marshal(d.notice)
	if err != nil {
		return permanent("encode the notice: %w", err)
	}
	id, timestamp := d.notice.uuid("").String(), strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if d.target.SecretEnv != "" {
		key, err := d.signingKey()
		if err != nil {
			return err
		}
		header.Set("Webhook-Signature", sign(key, id, timestamp, body))
	}
	r, err := d.post(ctx, address, header, body)
	if err != nil {
		return err
	}
	return d.check(r)
}

func (d *delivery) signingKey() ([]byte, error) {
	value, err := d.credential(d.target.SecretEnv)
	if err != nil {
		return nil, err
	}
	encoded, standard := strings.CutPrefix(value, standardKeyPrefix)
	if !standard {
		return []byte(value), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return nil, permanent("%s starts with %s, so the rest must be base64", d.target.SecretEnv, standardKeyPrefix)
	}
	return key, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// uuid is the notice's id in a form that is safe in a header and unique across repositories.
// It is marked as version 4, which Linear demands.
func (n Notice) uuid(scope string) uuid.UUID {
	name := strings.Join([]string{n.Repo, n.Feature, n.ID, scope}, "\x00")
	return uuid.NewHash(sha256.New(), uuid.NameSpaceOID, []byte(name), 4)
}
