package notify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/pawl/pawl/internal/textutil"
)

// Target is one entry of the `notify` setting. Exactly one of Command, Webhook, Slack, Desktop and Linear is set.
// It is stored in history, so it names credentials by environment variable and never holds one.
type Target struct {
	// Command runs with `sh -c` and gets the notice as JSON on stdin.
	Command string `json:"command,omitempty" yaml:"command,omitempty"`
	// Webhook is a URL, or $VARIABLE for one that is secret.
	Webhook string `json:"webhook,omitempty" yaml:"webhook,omitempty"`
	// SecretEnv names the variable that holds the webhook's signing key.
	SecretEnv string `json:"secret_env,omitempty" yaml:"secret_env,omitempty"`
	// Slack is $VARIABLE for an incoming webhook's URL, or a channel for a bot to post in.
	Slack string `json:"slack,omitempty" yaml:"slack,omitempty"`
	// TokenEnv names the variable that holds the Slack bot's token. The default is SLACK_BOT_TOKEN.
	TokenEnv string `json:"token_env,omitempty" yaml:"token_env,omitempty"`
	// Desktop shows a desktop notification.
	Desktop bool `json:"desktop,omitempty" yaml:"desktop,omitempty"`
	// Linear moves the plan's ticket and comments on it.
	Linear *Linear `json:"linear,omitempty" yaml:"linear,omitempty"`
	// APIURL replaces the address of Slack's or Linear's API.
	APIURL string `json:"api_url,omitempty" yaml:"api_url,omitempty"`
	// On lists event types, or "all". Empty means the notices that need attention.
	On []string `json:"on,omitempty" yaml:"on,omitempty"`
}

// Linear configures the Linear notifier. Each state is the name of one of the team's workflow states, or "none".
type Linear struct {
	// KeyEnv names the variable that holds the API key. The default is LINEAR_API_KEY.
	KeyEnv string `json:"key_env,omitempty" yaml:"key_env,omitempty"`
	// Started is the state when the feature starts. The default is the team's first started state.
	Started string `json:"started,omitempty" yaml:"started,omitempty"`
	// Blocked is the state when the feature is blocked. By default the ticket stays where it is.
	Blocked string `json:"blocked,omitempty" yaml:"blocked,omitempty"`
	// Done is the state when the feature is done. The default is the team's review state, if it has one.
	Done string `json:"done,omitempty" yaml:"done,omitempty"`
	// Merged is the state when the feature is merged. By default the ticket stays where it is.
	Merged string `json:"merged,omitempty" yaml:"merged,omitempty"`
}

const allEvents = "all"

// Validate reports what is wrong with the entry, and how to fix it. It reads no environment.
func (t Target) Validate() error {
	kind, err := t.notifier()
	if err != nil {
		return err
	}
	for _, option := range [][2]string{{"secret_env", t.SecretEnv}, {"token_env", t.TokenEnv}, {"api_url", t.APIURL}} {
		if option[1] != "" && !slices.Contains(kind.options, option[0]) {
			return fmt.Errorf("%s does not apply to a %s notifier; remove it", option[0], kind.key)
		}
	}
	if t.APIURL != "" {
		if err := checkPlainURL(t.APIURL); err != nil {
			return fmt.Errorf("api_url %w", err)
		}
	}
	for _, event := range t.On {
		if event != allEvents && !slices.Contains(eventTypes, event) {
			return fmt.Errorf("on: %q is not an event type; did you mean %q?", event, nearestEvent(event))
		}
	}
	if kind.validate == nil {
		return nil
	}
	return kind.validate(t)
}

// ID identifies the receiver, and holds no secret. It stays the same when the list is reordered, or when `on`, the
// signing key or Linear's states are edited. Two entries for one receiver share it.
func (t Target) ID() string {
	kind, _ := t.notifier()
	account := t.TokenEnv
	if t.Linear != nil {
		account = t.Linear.KeyEnv
	}
	return textutil.Digest(kind.key, t.Command, t.Webhook, t.Slack, t.APIURL, account)
}

// String names the target for logs and errors, without secrets.
func (t Target) String() string {
	kind, err := t.notifier()
	if err != nil {
		return "invalid notifier"
	}
	if kind.detail == nil {
		return kind.key
	}
	return kind.key + " " + kind.detail(t)
}

// Wants reports whether the notice should be sent to this target.
func (t Target) Wants(n Notice) bool {
	kind, err := t.notifier()
	switch {
	case err != nil, kind.needsTicket && n.Ticket == "":
		return false
	case kind.moves != nil && kind.moves(t, n) && len(t.On) == 0:
		return true
	case len(t.On) == 0:
		return n.Attention
	case slices.Contains(t.On, allEvents):
		// A broken notifier that heard of its own failures would fail for ever.
		return n.Type != "notice.failed" || slices.Contains(t.On, n.Type)
	}
	return slices.Contains(t.On, n.Type)
}

func (t Target) notifier() (notifier, error) {
	var keys, chosen []string
	var found notifier
	for _, kind := range notifiers() {
		keys = append(keys, kind.key)
		if kind.chosen(t) {
			chosen, found = append(chosen, kind.key), kind
		}
	}
	switch len(chosen) {
	case 0:
		return found, errors.New("a notifier needs one of " + strings.Join(keys, ", ") +
			"; for example `- command: ./tell-me.sh`")
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("one notifier has %s; give each its own list entry", strings.Join(chosen, " and "))
}

func nearestEvent(event string) string {
	return slices.MinFunc(append(EventTypes(), allEvents), func(a, b string) int {
		return levenshtein.ComputeDistance(event, a) - levenshtein.ComputeDistance(event, b)
	})
}
