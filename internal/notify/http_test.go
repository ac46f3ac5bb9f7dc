package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type received struct {
	*http.Request
	body string
}

// receiver is a local server that gives every request the same answer. Headers are pairs of name and value.
func receiver(t *testing.T, status int, body string, headers ...string) (string, <-chan received) {
	requests := make(chan received, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		requests <- received{r, string(data)}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAWebhookIsSignedAndKeepsItsID(t *testing.T) {
	url, requests := receiver(t, http.StatusNoContent, "")
	target := Target{Webhook: url + "/hook", SecretEnv: "SIGN"}
	var ids []string
	for _, key := range []string{"plain key", "whsec_" + base64.StdEncoding.EncodeToString([]byte("plain key"))} {
		require.NoError(t, New().Send(t.Context(), target, notice(), "", []string{"SIGN=" + key}))
		r := <-requests
		id, timestamp := r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp")
		seconds, _ := strconv.ParseInt(timestamp, 10, 64)
		assert.WithinDuration(t, time.Now(), time.Unix(seconds, 0), time.Hour)
		mac := hmac.New(sha256.New, []byte("plain key"))
		fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, r.body)
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("webhook-signature"))
		var got Notice
		require.NoError(t, json.Unmarshal([]byte(r.body), &got))
		assert.Equal(t, notice(), got)
		ids = append(ids, id)
	}
	assert.Equal(t, ids[0], ids[1])
	other := notice()
	other.Repo = "/other"
	assert.NotEqual(t, ids[0], other.uuid("").String())

	err := New().Send(t.Context(), target, notice(), "", nil)
	assert.ErrorContains(t, err, "SIGN is not set")
	assert.Empty(t, requests, "nothing goes out unsigned")
}

func TestStatusesSayWhetherToRetry(t *testing.T) {
	for status, isPermanent := range map[int]bool{302: true, 404: true, 408: false, 429: false, 503: false} {
		url, requests := receiver(t, status, "no /hooks/PRIVATE", "Retry-After", "7", "Location", "/elsewhere")
		for _, target := range []Target{{Webhook: "$URL"}, {Slack: "$URL"}, {Webhook: url + "/hooks/PRIVATE"}} {
			e := failure(t, New().Send(t.Context(), target, notice(), "", []string{"URL=" + url + "/hooks/PRIVATE"}))
			assert.Equal(t, isPermanent, e.Permanent, status)
			assert.ErrorContains(t, e, strconv.Itoa(status))
			assert.NotContains(t, e.Error(), "PRIVATE")
			if !isPermanent {
				assert.Equal(t, 7*time.Second, e.RetryAfter)
			}
		}
		assert.Len(t, requests, 3)
	}
}

func TestADroppedConnectionIsRetriedAndHidesTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	e := failure(t, New().Send(t.Context(), Target{Webhook: server.URL + "/KEY"}, notice(), "", nil))
	assert.False(t, e.Permanent)
	assert.NotContains(t, e.Error(), "KEY")
}

func TestSlackGetsEscapedPlainText(t *testing.T) {
	url, requests := receiver(t, http.StatusOK, "ok")
	n := notice()
	n.Text = "<!channel> *a* & <http://x|y> " + strings.Repeat("é", 5000)
	require.NoError(t, New().Send(t.Context(), Target{Slack: "$URL"}, n, "", []string{"URL=" + url}))
	body := (<-requests).body
	var message slackMessage
	require.NoError(t, json.Unmarshal([]byte(body), &message))
	assert.Regexp(t, `^pawl auth: gate.opened\n&lt;!channel&gt; \*a\* &amp; &lt;http://x\|y&gt; é+…$`, message.Text)
	assert.Less(t, len([]rune(message.Text)), 4000)
	assert.Contains(t, body, `"mrkdwn":false`)
}

func TestSlackBot(t *testing.T) {
	send := func(answer string) (received, error) {
		url, requests := receiver(t, http.StatusOK, answer)
		target := Target{Slack: "#builds", APIURL: url}
		err := New().Send(t.Context(), target, notice(), "", []string{"SLACK_BOT_TOKEN=xoxb-1"})
		return <-requests, err
	}
	r, err := send(`{"ok":true}`)
	require.NoError(t, err)
	assert.Equal(t, "/chat.postMessage", r.URL.Path)
	assert.Equal(t, "Bearer xoxb-1", r.Header.Get("Authorization"))
	assert.Contains(t, r.body, `"channel":"#builds"`)

	_, err = send(`{"ok":false,"error":"not_in_channel"}`)
	assert.ErrorContains(t, err, "invite the bot")
	assert.True(t, failure(t, err).Permanent)
	_, err = send(`{"ok":false,"error":"internal_error"}`)
	assert.False(t, failure(t, err).Permanent)
	_, err = send(`<html>xoxb-1</html>`)
	assert.EqualError(t, err, "slack #builds: the answer is not Slack's JSON: <html>[masked]</html>")
}
