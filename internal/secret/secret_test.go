package secret_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/secret"
)

func TestValuesFindsSecrets(t *testing.T) {
	for entry, want := range map[string]string{
		"ANTHROPIC_API_KEY=sk-test-12345":                  "sk-test-12345",
		"github_token= tok_123456789\n":                    "tok_123456789",
		"PGPASSWORD=hunter2hunter2":                        "hunter2hunter2",
		"DB_PASS=correcthorsebattery":                      "correcthorsebattery",
		"AWS_SECRET_ACCESS_KEY=/k3Jd9+aZ/Qm1":              "/k3Jd9+aZ/Qm1",
		"DATABASE_URL=postgres://me:p@ss-w0rd@db/app":      "p@ss-w0rd",
		"REDIS_URL=redis://:s3cret-value@cache":            "s3cret-value",
		"REMOTE=https://0123456789abcdef01234567@git/repo": "0123456789abcdef01234567",
		"CONNECTION=Server=db;Password=s3cret-value;":      "s3cret-value",
		"SLACK_WEBHOOK_URL=https://example.test/T0/B0/x":   "https://example.test/T0/B0/x",
		"CLI_AUTH=Bearer abc123def456":                     "abc123def456",

		"PRIVATE_KEY=-----BEGIN-----\n" + strings.Repeat("Ab1", 20) + "\n-----END-----": strings.Repeat("Ab1", 20),
	} {
		assert.Contains(t, secret.Values([]string{entry}), want)
	}
}

func TestValuesLeavesOrdinaryText(t *testing.T) {
	assert.Empty(t, secret.Values([]string{
		"PWD=/workspace", "OLDPWD=/workspace", "HOME=/home/somebody", "API_KEY=short", "SSH_AUTH_SOCK=/tmp/agent.1",
		"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json", "SSH_KEY=~/.ssh/id_ed25519", "TLS_KEY=/run/secrets/tls",
		"GIT_AUTHOR_NAME=Some Body", "GIT_AUTHOR_EMAIL=some@example.test", "POSTGRES_PASSWORD=postgres",
		"MAX_THINKING_TOKENS=10000000", "SECRET_SCAN=disabled", "KEYBOARD=us-international",
		"GIT_CONFIG_KEY_0=commit.gpgsign", "AUTH_URL=https://login.example.test", "TOKEN_FILE=token.txt",
		"DATABASE_URL=postgres://postgres:postgres@db/app", "no equals sign",
	}))
}

func TestMask(t *testing.T) {
	values := []string{"abcd1234", "1234wxyz", "abcd1234-long", ""}
	assert.Equal(t, "a [masked], [masked]. [masked] abcd123",
		secret.Mask("a abcd1234, abcd1234-long. abcd1234wxyz abcd123", values))
}

func TestMaskKeepsJSONValid(t *testing.T) {
	value := "pa\"ss\\wo<rd\n1"
	line, err := json.Marshal("is " + value)
	require.NoError(t, err)
	assert.Equal(t, `"is [masked]"`, secret.Mask(string(line), []string{value}))
}

func TestWriterHoldsBackOnlyAPossibleStart(t *testing.T) {
	var out strings.Builder
	w := secret.NewWriter(&out, []string{"abcd1234"})
	for _, step := range [][2]string{
		{"x abc", "x "}, {"!\n", "x abc!\n"}, {"abcd", "x abc!\n"}, {"1234", "x abc!\n[masked]"},
	} {
		_, err := w.Write([]byte(step[0]))
		require.NoError(t, err)
		assert.Equal(t, step[1], out.String())
	}
}

func TestHowTextIsSplitMakesNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[xy]{2,5}`), 1, 3).Draw(t, "values")
		writes := rapid.SliceOf(rapid.StringMatching(`[xyz]{0,6}`)).Draw(t, "writes")
		var out strings.Builder
		w := secret.NewWriter(&out, values)
		for _, text := range writes {
			_, err := w.Write([]byte(text))
			require.NoError(t, err)
		}
		require.NoError(t, w.Close())
		text := strings.Join(writes, "")
		require.Equal(t, secret.Mask(text, values), out.String())
		require.Equal(t, strings.Count(text, "z"), strings.Count(out.String(), "z"))
		for _, value := range values {
			require.NotContains(t, out.String(), value)
		}
	})
}
