package agent

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
)

func TestSessionOf(t *testing.T) {
	for stream, want := range map[string]string{
		"a warning\n" + `{"type":"system","session_id":"claude-1"}`: "claude-1",
		`{"type":"thread.started","thread_id":"codex-1"}`:           "codex-1",
		`{"type":"step_start","sessionID":"ses_1"}`:                 "ses_1",
		`{"type":"session","id":"pi-1"}`:                            "pi-1",
		`{"type":"message","id":"not-a-session"}`:                   "",
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(job.Stdout(dir), []byte(stream+"\n"), 0o600))
		require.Equal(t, want, SessionOf(dir))
	}
}
