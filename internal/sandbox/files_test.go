package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/sandbox/inside"
)

func TestAJobWritesOnlyWhatItIsGiven(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".profile", "state/key", "data/old", ".cache/zsh/init", ".cache/tool/entry", "repo/out/old")
		b.Write = []string{"~/data", "out", "~/.absent"}

		assert.Equal(b, []string{"state/tree/work", "state/tree/new", "data/new", ".cache/tool/entry", "repo/out/new", ".absent/new"},
			b.writable(".profile", "new", "repo/file", "state/key", "state/new", "state/tree/work", "state/tree/new", "data/new",
				".cache/zsh/init", ".cache/tool/entry", "repo/out/new", ".absent/new"))
		assert.Equal(b, "state/key", b.text("state/key"))
	})
}

func TestAJobReadsNoCredentials(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".ssh/id", "dotfiles/aws/key", ".netrc", "xdg/gh/hosts.yml", "state/key", "state/logs/1", "diary/monday", ".kube/config", "notes")
		b.link(".aws", "dotfiles/aws")
		b.link("state/tree/lure", ".ssh/id")
		b.Env = append(b.Env, "XDG_CONFIG_HOME="+b.home+"/xdg")
		b.Hide, b.Read, b.needs.Read = []string{"~/diary", "~/absent"}, []string{"~/.kube"}, []string{b.home + "/state/logs"}

		assert.Equal(b, []string{"state/logs/1", ".kube/config", "notes", "repo/file"},
			b.readable(".ssh/id", ".aws/key", "dotfiles/aws/key", ".netrc", "xdg/gh/hosts.yml", "state/key", "state/logs/1",
				"diary/monday", ".kube/config", "notes", "repo/file", "state/tree/lure"))
		assert.NoFileExists(b, b.home+"/absent")
	})
}

func TestWhatIsHiddenCannotBeUncoveredOrMoved(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".ssh/id", ".cache/huggingface/token")

		said := b.run(`umount .ssh; cat .ssh/id; ln .ssh/id state/tree/hard; mv .cache/huggingface .cache/moved`)

		assert.NotContains(b, strings.Split(said, "\n"), ".ssh/id")
		assert.Empty(b, b.readable("state/tree/hard", ".cache/moved/token", ".cache/huggingface/token"))
		assert.Equal(b, ".cache/huggingface/token", b.text(".cache/huggingface/token"))
	})
}

func TestALinkInACacheOpensNothingToTheNextJob(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".ssh/id", "documents/letter")
		b.link(".cache/go-build", "documents")
		b.link(".cache/zsh", ".ssh")

		assert.Empty(b, b.writable("documents/letter", ".cache/go-build/letter"))
		assert.Empty(b, b.readable(".ssh/id", ".cache/zsh/id"))
	})
}

func TestSettingsInAnAgentsFolderStay(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".agent/settings", ".agent/hooks/start", ".agent/login", ".agent/sessions/1")
		b.needs.Write = append(b.needs.Write, b.home+"/.agent")
		b.needs.Keep = []string{b.home + "/.agent/settings", b.home + "/.agent/hooks"}
		names := []string{".agent/settings", ".agent/hooks/start", ".agent/hooks/new", ".agent/login", ".agent/sessions/2"}
		assert.Equal(b, names[3:], b.writable(names...))
	})
}

func TestAJobHasATempFolderOfItsOwn(t *testing.T) {
	eachBackend(t, func(b *box) {
		made := strings.TrimSpace(b.run(`made=$(mktemp) && echo x > "$made" && mv "$made" state/tree/moved && echo x > /dev/null && mktemp`))

		assert.Equal(b, "x", b.text("state/tree/moved"))
		require.True(b, filepath.IsAbs(made), made)
		assert.NoFileExists(b, made)
	})
}

func TestAJobLeavesOtherProcessesAlone(t *testing.T) {
	eachBackend(t, func(b *box) {
		if b.Backend.Lacks != "" {
			b.Skip(b.Backend.Lacks)
		}
		other := exec.CommandContext(b.Context(), "sleep", "300")
		other.Env = []string{"ONLY_THERE=dummy"}
		require.NoError(b, other.Start())

		said := b.run(fmt.Sprintf(`cat /proc/%d/environ; kill -9 %[1]d; sleep 300 & kill $! && echo own`, other.Process.Pid))

		assert.NotContains(b, said, "ONLY_THERE")
		assert.Contains(b, said, "own\n")
		require.NoError(b, other.Process.Signal(syscall.SIGTERM))
		require.EqualError(b, other.Wait(), "signal: terminated")
	})
}

func TestAJobReachesNoSocketOfTheSession(t *testing.T) {
	eachBackend(t, func(b *box) {
		if b.Backend.Name == sandbox.Landlock && inside.LandlockVersion() < 9 {
			b.Skip("this Landlock does not cover sockets")
		}
		dir, err := os.MkdirTemp("/tmp", "socket-") //nolint:usetesting // the job must not be told of its parent
		require.NoError(b, err)
		defer os.RemoveAll(dir)
		listener, err := (&net.ListenConfig{}).Listen(b.Context(), "unix", dir+"/agent")
		require.NoError(b, err)
		defer listener.Close()
		b.Env = append(b.Env, "SSH_AUTH_SOCK="+dir+"/agent")
		require.NoError(b, os.WriteFile(b.tree+"/path", []byte(dir+"/agent"), 0o644))
		call := probe(b) + ` dial unix "$(cat state/tree/path)"`

		said := b.run(call)
		assert.Equal(b, &sandbox.Refusal{What: "the socket " + dir + "/agent", Setting: "sandbox_write", Value: dir + "/agent"},
			b.Policy(b.needs).Explain(said, b.logs, b.Env), said)

		b.Write = []string{dir + "/agent"}
		assert.Equal(b, "connected\n", b.run(call))
	})
}

func TestAJobGetsOnlyTheSecretsThatItNeeds(t *testing.T) {
	setup := sandbox.Setup{Settings: sandbox.Settings{Level: sandbox.Files, Env: []string{"SHOP_*"}}, Env: []string{"GH_TOKEN=dummy-12345",
		"DB_PASSWORD=short", "DATABASE_URL=postgres://me:dummy-12345@db", "VENDOR_API_KEY=dummy-12345", "SHOP_TOKEN=dummy-12345",
		"HTTPS_PROXY=http://me:dummy-12345@proxy", "USE_AUTH=true", "KEY_FILE=/etc/x.pem", "SSH_AUTH_SOCK=/tmp/ssh-1/agent"}}
	needs := sandbox.Needs{Env: []string{"VENDOR_*"}}

	assert.Equal(t, []string{"DATABASE_URL", "DB_PASSWORD", "GH_TOKEN"}, setup.Withheld(needs))
	assert.Equal(t, append(setup.Env[3:8:8], "PAWL_SANDBOXED=files"), setup.Environment(setup.Env, needs))
	setup.Level = sandbox.Off
	assert.Equal(t, setup.Env, setup.Environment(setup.Env, needs))
}

func TestNpmKeepsItsRegistryAndLosesItsLogin(t *testing.T) {
	home := t.TempDir()
	env, open := []string{"HOME=" + home}, "@shop:registry=https://npm.example.com\n//a.example.com/:_authToken=${NPM_TOKEN}\n"
	for text, hidden := range map[string]bool{open: false, open + "//npm.example.com/:_authToken=dummy": true} {
		require.NoError(t, os.WriteFile(home+"/.npmrc", []byte(text), 0o600))
		policy := sandbox.Setup{Settings: sandbox.Settings{Level: sandbox.Strict}, Env: env}.Policy(sandbox.Needs{})
		left, _ := sandbox.NpmSettings(env)

		assert.Equal(t, open, string(left))
		assert.Equal(t, hidden, policy.HidesNpmSettings(env))
		assert.Contains(t, policy.Hosts, "npm.example.com")
	}
}

func TestALevelThatCannotBeEnforcedIsRefused(t *testing.T) {
	blocked := t.TempDir()
	require.NoError(t, os.WriteFile(blocked+"/bwrap", []byte("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"), 0o755))
	env := []string{"PATH=" + blocked}

	_, err := sandbox.Choose(t.Context(), sandbox.Settings{Level: sandbox.Strict}, env)
	if inside.LandlockVersion() < 6 {
		t.Skip("the rest needs Landlock")
	}
	for _, want := range []string{"uid map", "AppArmor", "landlock: it cannot limit the network", "--sandbox files", "--sandbox off"} {
		require.ErrorContains(t, err, want)
	}
	backend, err := sandbox.Choose(t.Context(), sandbox.Settings{Level: sandbox.Files}, env)
	require.NoError(t, err)
	assert.Equal(t, sandbox.Backend{Name: sandbox.Landlock}, backend)
}
