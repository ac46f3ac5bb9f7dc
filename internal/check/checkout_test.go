package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/textutil"
)

func TestNoCheckReadsTheCheckout(t *testing.T) {
	for name, c := range map[string]struct{ checkout, pawl string }{
		"apart":               {"app", "pawl"},
		"with odd names":      {"my app", "pawl's $home"},
		"pawl inside of it":   {"app", "app/.pawl-home"},
		"a name like a glob ": {"app[1]", "pawl"},
	} {
		t.Run(name, func(t *testing.T) {
			work := c.pawl + "/feature/worktrees/1"
			home, _ := files{
				c.checkout + "/f": "checkout", c.checkout + "/sub/f": "checkout", work + "/f": "work", work + "/sub/f": "work",
				c.checkout + "-2/f": "other", c.checkout + " copy/f": "other", c.pawl + "/feature/f": "other",
			}.write(t)
			checkout, worktree := filepath.Join(home, c.checkout), filepath.Join(home, work)
			require.NoError(t, os.Symlink(checkout, home+"/link"))
			require.NoError(t, os.Symlink(checkout+"/sub", home+"/deep"))
			require.NoError(t, os.Symlink(checkout+"/sub", worktree+"/back"))
			require.NoError(t, os.Symlink(home+"/"+c.checkout+"-2", checkout+"/out"))
			require.NoError(t, os.Symlink("sub", worktree+"/out"))
			spell := strings.NewReplacer("ROOT", textutil.Quote(checkout), "RAW", checkout, "NAME", textutil.Quote(c.checkout),
				"WORK", textutil.Quote(worktree))
			r := Request{
				Dir: filepath.Join(home, c.pawl, "feature/jobs"), Worktree: worktree, Checkout: checkout, All: true,
				Env: list{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SUB=" + checkout + "/sub"}, Changed: list{"f"},
			}
			var wanted list
			for want, commands := range map[string]list{
				"work": {
					"cd ROOT && cat f", "cd ROOT/; cat f", "cat ROOT/f", `cat "RAW/f"`, `cat 'RAW'/sub/f`, "cat <ROOT/f",
					"cat ROOT/s*/f", "cat ROOT/sub/../f", "cat ROOT/../NAME/f", "cat ~/NAME/f", `cat "$HOME"/NAME/f`,
					"cat ${HOME}/NAME/f", "cat ~/link/f", "cat ~/deep/f", "cat back/f", "cat ROOT/out/f", `cat "$SUB/f"`,
					`d=ROOT; cat "$d/f"`, `d=~; cat "$d"/NAME/f`, "cd ~ && cd NAME && cat f", `echo "$(cat ROOT/f)"`,
					`f() { cat "${1#--prefix=}/f"; }; f --prefix=ROOT`, `f() { cat "${1#-C}/f"; }; f -CROOT`,
					`f() { cat "${1#*:}/f"; }; f /none:ROOT`, `sh -c "cd 'RAW' && cat f"`, `sh -c 'cat ~/link/f; true'`,
					`sh -c "cat $HOME/link/f"`, `awk 'BEGIN { getline x <ARGV[1]; print x }' ROOT/f`, "cat WORK/f",
					"{ read d; cat \"$d/f\"; } <<EOF\nRAW\nEOF", "cd ROOT && cat {files}", "grep work ROOT/f",
					"grep -ework ROOT/f", "{ read d; cat \"$d/f\"; } <<'EOF'\nRAW\nEOF",
				},
				"other": {
					"cat ROOT-2/f", `cat "RAW copy/f"`, "cat ROOT/../NAME-2/f", "cat ../../f",
					"cat " + textutil.Quote(filepath.Join(home, c.pawl, "feature/f")),
				},
				"f":                 {`cat "$PAWL_CHANGED_FILES"`},
				"http:/" + checkout: {"echo http:/ROOT"},
				"1":                 {"echo x'RAW' | grep -cF ROOT"},
			} {
				for _, command := range commands {
					r.Checks, wanted = append(r.Checks, Check{Run: spell.Replace(command)}), append(wanted, want)
				}
			}
			for _, dir := range (list{checkout, checkout + "/sub", "~/link", "$HOME/deep", "back"}) {
				r.Checks, wanted = append(r.Checks, Check{Run: "cat f", Dir: dir}), append(wanted, "work")
			}
			for i, result := range run(t, r) {
				assert.Equal(t, r.Checks[i], result.Check)
				assert.Equal(t, wanted[i], strings.TrimSpace(result.Excerpt), "%s", result.Check)
			}
		})
	}
}

func TestToolsStayInACheckoutOfDotfiles(t *testing.T) {
	home, _ := files{".profile": "old ", "bin/tool": "tool"}.write(t)
	r := request(t, files{".profile": "new "}, "cat ~/.profile ~/bin/tool")
	r.Checkout, r.Env = home, append(r.Env, "HOME="+home)
	assert.Equal(t, "new tool", run(t, r)[0].Excerpt)
}
