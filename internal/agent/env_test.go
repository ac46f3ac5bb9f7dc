package agent

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/environ"
)

func TestCleanEnv(t *testing.T) {
	kept := []string{"ANTHROPIC_API_KEY=k", "CLAUDE_CODE_OAUTH_TOKEN=t", "GEMINI_CLI_HOME=/h", "GIT_AUTHOR_NAME=n",
		"PAWL_HOME=/p", "X=CLAUDECODE=1"}
	env := append([]string{"CLAUDECODE=1", "CODEX_SANDBOX=s", "GEMINI_CLI=1", "TEMPORAL_API_KEY=k",
		"PAWL_TEMPORAL_TLS_KEY=k", "PAWL_TASK=T1", "GIT_DIR=/r"}, kept...)
	require.Equal(t, kept, CleanEnv(env))
	require.Equal(t, "CLAUDECODE=1", env[0], "the argument is left alone")
}

func TestInstalled(t *testing.T) {
	l := imitation(t, "codex", "")
	require.Equal(t, []string{"codex"}, Installed([]string{"PATH=" + environ.Get(l.Env, "HOME")}))
}
