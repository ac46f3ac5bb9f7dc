package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	slackAPI      = "https://slack.com/api"
	slackTokenEnv = "SLACK_BOT_TOKEN"
	slackMaxText  = 3500 // Slack advises at most 4,000 characters a message
)

var (
	slackChannel = regexp.MustCompile(`^#?[\pL\pN_][\pL\pN_.-]*$`)
	// These three are all that Slack wants escaped; it keeps <!channel> and <url|label> from taking effect.
	slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	slackPassing = []string{
		"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout",
	}
)

type slackMessage struct {
	Channel     string `json:"channel,omitempty"`
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func slackNotifier() notifier {
	return notifier{
		key:      "slack",
		options:  []string{"token_env", "api_url"},
		chosen:   func(t Target) bool { return t.Slack != "" },
		validate: validateSlack,
		detail: func(t Target) string {
			if isChannel(t.Slack) {
				return t.Slack
			}
			return origin(t.Slack)
		},
		send: sendSlack,
	}
}

func isChannel(setting string) bool {
	return slackChannel.MatchString(setting) && !strings.HasPrefix(setting, "xox") // a pasted token
}

func validateSlack(t Target) error {
	if isChannel(t.Slack) {
		return checkVariable("token_env", t.TokenEnv)
	}
	if _, ok := variableIn(t.Slack); !ok && !isLocal(t.Slack) {
		return errors.New("slack takes a channel (`slack: \"#builds\"`) or a variable that holds an incoming " +
			"webhook's URL (`slack: $SLACK_WEBHOOK_URL`); the URL itself is a credential, and settings are not secret")
	}
	if t.TokenEnv != "" || t.APIURL != "" {
		return errors.New("token_env and api_url apply to a Slack channel, not to an incoming webhook; remove them")
	}
	return nil
}

// isLocal reports whether address is a URL on this machine, such as a relay's, and so no credential.
func isLocal(address string) bool {
	u, err := parseURL(address)
	if err != nil || u.User != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

func sendSlack(ctx context.Context, d *delivery) error {
	message := slackMessage{Text: slackEscaper.Replace(textutil.Cut(d.notice.title()+"\n"+d.notice.Text, slackMaxText))}
	if isChannel(d.target.Slack) {
		return postAsBot(ctx, d, message)
	}
	address, err := d.address(d.target.Slack)
	if err != nil {
		return err
	}
	_, err = postToSlack(ctx, d, address, http.Header{}, message)
	return err
}

func postAsBot(ctx context.Context, d *delivery, message slackMessage) error {
	variable := cmp.Or(d.target.TokenEnv, slackTokenEnv)
	token, err := d.credential(variable)
	if err != nil {
		return err
	}
	message.Channel = d.target.Slack
	address := strings.TrimSuffix(cmp.Or(d.target.APIURL, slackAPI), "/") + "/chat.postMessage"
	r, err := postToSlack(ctx, d, address, http.Header{"Authorization": {"Bearer " + token}}, message)
	if err != nil {
		return err
	}
	// The Web API reports failure with status 200.
	var answer struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}
	if err := json.Unmarshal(r.body, &answer); err != nil {
		return fmt.Errorf("the answer is not Slack's JSON: %s", d.quote(string(r.body)))
	}
	if answer.OK {
		return nil
	}
	return &Error{
		Permanent:  !slices.Contains(slackPassing, answer.Error),
		RetryAfter: retryAfter(r.header),
		Err:        errors.New(d.quote(answer.Error) + slackAdvice(answer.Error, variable)),
	}
}

func postToSlack(ctx context.Context, d *delivery, url string, header http.Header, m slackMessage) (reply, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return reply{}, permanent("encode the message: %w", err)
	}
	r, err := d.post(ctx, url, header, body)
	if err != nil {
		return r, err
	}
	return r, d.check(r)
}

func slackAdvice(code, variable string) string {
	switch code {
	case "not_in_channel", "channel_not_found":
		return "; check the channel's name, and invite the bot to it"
	case "missing_scope":
		return "; give the bot the chat:write scope"
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return "; put a valid bot token in " + variable
	}
	return ""
}
