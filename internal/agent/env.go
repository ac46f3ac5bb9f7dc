package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

var droppedNames = []string{
	// A CLI that finds these takes itself for a part of another session, or refuses to start.
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SSE_PORT",
	"CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "AI_AGENT",
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI",
	"GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH",
	"OPENCODE", "OPENCODE_PID", "PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE",
	// Whoever holds these can steer every feature.
	"PAWL_TEMPORAL_API_KEY", "TEMPORAL_API_KEY", "TEMPORAL_CLI_AUTH", "TEMPORAL_CODEC_AUTH",
	"PAWL_FEATURE", "PAWL_TASK", "PAWL_ITERATION", "PAWL_TEAM", "PAWL_ROLE", "PAWL_BUDGET_LEFT",
	// These would point the agent's git at the user's checkout.
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_IMPLICIT_WORK_TREE", "GIT_QUARANTINE_PATH",
}

var droppedPrefixes = []string{
	"CLAUDE_CODE_CHILD_", "CLAUDE_CODE_MESSAGING_", "CODEX_SANDBOX",
	"PAWL_TEMPORAL_TLS_", "TEMPORAL_TLS_", "TEMPORAL_CLI_TLS_", "TEMPORAL_GRPC_META_",
}

// CleanEnv returns env less the markers of an enclosing agent or job, pawl's and Temporal's credentials, and the
// variables that tie git to one checkout.
func CleanEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(droppedNames, name) ||
			slices.ContainsFunc(droppedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func enabled(env []string, name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(environ.Get(env, name)))
}

// configDir is the folder that the variable override names, else HOME/name, else "".
func configDir(env []string, override, name string) string {
	if dir := environ.Get(env, override); dir != "" {
		return dir
	}
	if home := environ.Get(env, "HOME"); home != "" {
		return filepath.Join(home, name)
	}
	return ""
}

func existsIn(dir, name string) bool { return dir != "" && disk.Exists(filepath.Join(dir, name)) }

// readIn returns a file's content, or nothing if it cannot be read.
func readIn(dir, name string) []byte {
	if dir == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return data
}
