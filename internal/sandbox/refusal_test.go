package sandbox_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARefusalNamesItsSetting(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".aws/config", "my data/old", "state/key")
		b.Env = append(b.Env, "SHOP_TOKEN=dummy-12345")
		for script, want := range map[string]string{
			`echo x > "$HOME/log.txt"`:                                       "sandbox_write ~/log.txt",
			`mkdir -p "$HOME/.tool/deep/er"`:                                 "sandbox_write ~/.tool",
			`touch "$HOME/my data/new"`:                                      "sandbox_write ~/my data/new",
			`cat "$HOME/.aws/config"`:                                        "sandbox_read ~/.aws/config",
			`set -u; echo "$SHOP_TOKEN"`:                                     "sandbox_env SHOP_TOKEN",
			`echo x > "$HOME/my data/log"`:                                   "sandbox_write ~/my data/log",
			`echo "ok 1 - fails when SHOP_TOKEN is missing"`:                 "",
			`"$HOME/repo/file"`:                                              "",
			`cat "$HOME/absent"`:                                             "",
			`cat "$HOME/state/key"`:                                          "",
			`"$HOME/state/tree/work"`:                                        "",
			`echo "wrong sum with $SHOP_TOKEN"`:                              "",
			`echo "warning: no cache at $HOME/.tool: Read-only file system"`: "",
			`printf 'failed to make %s\n\nCaused by:\n  Read-only file system\n' "$HOME/.tool"`: "sandbox_write ~/.tool",
		} {
			said, got := b.run(script), ""
			if refusal := b.Policy(b.needs).Explain(said, b.logs, b.Env); refusal != nil {
				got = refusal.Setting + " " + strings.Replace(refusal.Value, b.home, "~", 1)
			}
			assert.Equal(b, want, got, said)
		}
	})
}

func TestACacheWithSomethingKeptStillTakesNewTools(t *testing.T) {
	eachBackend(t, func(b *box) {
		b.put(".cache/nvim/state")
		const script = `mkdir -p "$HOME/.cache/rare-tool" && echo made`

		assert.Equal(b, "made\n", b.run("mkdir -p .cache/node-gyp/20 && echo made"))
		if refusal := b.Policy(b.needs).Explain(b.run(script), b.logs, b.Env); refusal != nil {
			b.Write = []string{refusal.Value}
		}
		assert.Equal(b, "made\n", b.run(script))
	})
}
