package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidateAccepts(t *testing.T) {
	for _, target := range []Target{
		{Command: "./tell-me.sh", On: []string{"task.done", "all"}},
		{Webhook: "https://example.test/hook", SecretEnv: "HOOK_KEY"},
		{Webhook: "${HOOK_URL}"},
		{Slack: "$SLACK_WEBHOOK_URL"},
		{Slack: "http://127.0.0.1:8065/hooks/x"},
		{Slack: "#builds", TokenEnv: "BOT"},
		{Slack: "C0123ABC"},
		{Desktop: true},
		{Linear: &Linear{}},
	} {
		assert.NoError(t, target.Validate(), target)
	}
}

func TestValidateNamesTheCureAndNoCredential(t *testing.T) {
	for want, target := range map[string]Target{
		"needs one of command":     {Command: " "},
		"command and desktop":      {Command: "x", Desktop: true},
		`did you mean "task.done"`: {Desktop: true, On: []string{"task.don"}},
		"secret_env does not":      {Desktop: true, SecretEnv: "KEY"},
		"not an http":              {Webhook: "example.test/PRIVATE"},
		"holds a password":         {Webhook: "https://me:PRIVATE@example.test"},
		"secret_env must be":       {Webhook: "$URL", SecretEnv: "whsec_PRIVATE"},
		"itself is a credential":   {Slack: "https://hooks.example.test/services/PRIVATE"},
		"slack takes a channel":    {Slack: "xoxb-PRIVATE"},
		"token_env must be":        {Slack: "#builds", TokenEnv: "xoxb-PRIVATE"},
		"not to an incoming":       {Slack: "$URL", TokenEnv: "BOT"},
		"key_env must be":          {Linear: &Linear{KeyEnv: "lin_api_PRIVATE"}},
		"api_url is not":           {Linear: &Linear{}, APIURL: "ftp://example.test"},
	} {
		if err := target.Validate(); assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error()+target.String(), "PRIVATE")
		}
	}
}

func TestStringHidesWhatMayBeSecret(t *testing.T) {
	for want, target := range map[string]Target{
		"command ./tell-me.sh":         {Command: "./tell-me.sh"},
		"command curl …":               {Command: "curl https://example.test/PRIVATE"},
		"command KEY=…":                {Command: "KEY=PRIVATE ./tell"},
		"webhook https://example.test": {Webhook: "https://example.test/PRIVATE?key=PRIVATE"},
		"slack $URL":                   {Slack: "${URL}"},
		"slack #builds":                {Slack: "#builds"},
		"linear":                       {Linear: &Linear{}},
	} {
		assert.Equal(t, want, target.String())
	}
}

func TestWants(t *testing.T) {
	notices := []Notice{
		{Type: "feature.started"}, {Type: "task.done"}, {Type: "gate.opened", Attention: true},
		{Type: "feature.merged"}, {Type: "notice.failed"},
	}
	wanted := func(target Target, ticket string) (types []string) {
		for _, n := range notices {
			n.Ticket = ticket
			if target.Wants(n) {
				types = append(types, n.Type)
			}
		}
		return types
	}
	assert.Equal(t, []string{"gate.opened"}, wanted(Target{Desktop: true}, "ENG-1"))
	assert.Equal(t, []string{"task.done"}, wanted(Target{Desktop: true, On: []string{"task.done"}}, ""))
	assert.Equal(t, []string{"feature.started", "task.done", "gate.opened", "feature.merged"},
		wanted(Target{Desktop: true, On: []string{"all"}}, ""))
	assert.Equal(t, []string{"feature.started", "gate.opened"}, wanted(Target{Linear: &Linear{}}, "ENG-1"))
	assert.Contains(t, wanted(Target{Linear: &Linear{Merged: "Done"}}, "ENG-1"), "feature.merged")
	assert.Empty(t, wanted(Target{Linear: &Linear{}}, ""))
}

func TestIDFollowsTheReceiver(t *testing.T) {
	hook := Target{Webhook: "https://example.test/PRIVATE"}
	assert.Equal(t, hook.ID(), Target{Webhook: hook.Webhook, SecretEnv: "KEY", On: []string{"all"}}.ID())
	assert.Equal(t, Target{Linear: &Linear{}}.ID(), Target{Linear: &Linear{Done: "Shipped"}}.ID())

	seen := map[string]bool{}
	for _, target := range []Target{
		hook, {Webhook: "$URL"}, {Slack: "$URL"}, {Slack: "#builds"}, {Slack: "#builds", TokenEnv: "OTHER"},
		{Command: "./a.sh"}, {Command: "./b.sh"}, {Desktop: true}, {Linear: &Linear{}}, {Linear: &Linear{KeyEnv: "OTHER"}},
	} {
		assert.Regexp(t, `^[0-9a-f]{16}$`, target.ID())
		assert.NotContains(t, seen, target.ID(), target)
		seen[target.ID()] = true
	}
}
