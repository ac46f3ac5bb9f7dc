package config

import (
	"github.com/pawl/pawl/internal/notify"
)

func target(to *notify.Target) rule {
	full := object(
		field{"command", command(&to.Command), "A command that gets each event as JSON on stdin."},
		field{"webhook", text(&to.Webhook), "A URL to post each event to, or $VARIABLE for one that is secret."},
		field{"secret_env", text(&to.SecretEnv), "The variable that holds the webhook's signing key."},
		field{"slack", text(&to.Slack), "$VARIABLE for an incoming webhook's URL, or a channel for a bot."},
		field{"token_env", text(&to.TokenEnv), "The variable that holds the Slack bot's token."},
		field{"desktop", boolean(&to.Desktop), "Show a desktop notification."},
		field{"linear", linear(&to.Linear), "Move the plan's ticket in Linear, and comment on it."},
		field{"api_url", text(&to.APIURL), "Another address for Slack's or Linear's API."},
		field{"on", words(&to.On, text), "Event types, or all. Default: when a person is needed or the feature ends."},
	)
	var kind string
	bare := oneOf(&kind, "desktop", "linear")
	read := func(n node) error {
		if n.shape == scalar {
			if bare.read(n) != nil {
				return n.want("a notifier, such as `command: ./tell-me.sh`")
			}
			n.shape, n.children = mapping, []node{{shape: scalar, key: kind, text: "true", place: n.place}}
		}
		if err := full.read(n); err != nil {
			return err
		}
		for _, entry := range n.children {
			switch {
			case entry.shape != null:
			case entry.key == "linear":
				to.Linear = &notify.Linear{}
			case entry.key == "slack":
				return entry.under(n).errorf("there is no value; YAML reads an unquoted #channel as a comment")
			}
		}
		if err := to.Validate(); err != nil {
			return n.errorf("%w", err)
		}
		return nil
	}
	return rule{schema: either(full.schema, bare.schema), read: read}
}

func linear(to **notify.Linear) rule {
	var l notify.Linear
	on := true
	return short(boolean(&on), object(
		field{"key_env", text(&l.KeyEnv), "The variable that holds the API key."},
		field{"started", text(&l.Started), "The ticket's state when the feature starts, or none."},
		field{"blocked", text(&l.Blocked), "The ticket's state when the feature is blocked, or none."},
		field{"done", text(&l.Done), "The ticket's state when the feature is done, or none."},
		field{"merged", text(&l.Merged), "The ticket's state when the feature is merged, or none."},
	)).then(func(node) error {
		if on {
			*to = &l
		}
		return nil
	})
}
