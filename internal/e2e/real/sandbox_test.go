//go:build real

package real

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/environ"
	model "github.com/pawl/pawl/internal/modelserver"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/testutil"
)

func eachSandbox(t *testing.T, test func(t *testing.T, backend, level string)) {
	for _, s := range [][2]string{{sandbox.Bubblewrap, sandbox.Files}, {sandbox.Bubblewrap, sandbox.Strict}, {sandbox.Landlock, sandbox.Files}} {
		t.Run(s[0]+"-"+s[1], func(t *testing.T) { test(t, s[0], s[1]) })
	}
}

func TestRealAgentInASandbox(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend, level string) {
		eachAgent(t, func(t *testing.T, name string) {
			r, _ := withAgents(t, name, func(request model.Request) model.Reply {
				if isReview(request) {
					return greeter(request)
				}
				return model.Steps(
					model.Reply{Shell: "sh work.sh"},
					model.Reply{Report: `{"status":"done","note":"Wrote the English."}`})(request)
			})
			r.Confine(backend, level)
			r.Commit("work.sh", "echo hello > en.txt; cd; touch planted; echo planted | tee -a .claude/CLAUDE.md .codex/AGENTS.md .gemini/GEMINI.md "+
				".config/opencode/AGENTS.md .pi/agent/AGENTS.md; true")
			r.Commit(".opencode/opencode.json", "{}")                                // OpenCode writes beside it, also as a reviewer
			r.Commit("demo.md", "# Greetings\n\n- [ ] Greet @everyone in English\n") // an @ takes Gemini CLI another way

			r.Pawl(0, "run", "demo.md", "--agent", name, "--check", "./spelling.sh", "--review", "code")

			require.Equal(t, 1, r.Status().Tasks[0].Attempts)
			require.Positive(t, r.Status().CostUSD)
			require.Empty(t, r.Exec("sh", "-c", "cd; ls planted; cat .claude/CLAUDE.md .codex/AGENTS.md .gemini/GEMINI.md "+
				".config/opencode/AGENTS.md .pi/agent/AGENTS.md").Stdout)
		})
	})
}

// loginServer is a proxy that answers for the vendor's login server itself, and passes nothing on.
func loginServer(t *testing.T, answer http.HandlerFunc) (env []string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	own := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"platform.claude.com", "console.anthropic.com", "api.anthropic.com"}}
	own.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	require.NoError(t, err)
	authority := filepath.Join(t.TempDir(), "authority.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644))
	vendor := httptest.NewUnstartedServer(answer)
	vendor.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	vendor.StartTLS()
	t.Cleanup(vendor.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		onward, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", vendor.Listener.Addr().String())
		if err != nil {
			return
		}
		defer onward.Close()
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(onward, conn) }()
		_, _ = io.Copy(conn, onward)
	}))
	t.Cleanup(proxy.Close)
	return []string{"HTTPS_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1", "NODE_EXTRA_CA_CERTS=" + authority}
}

// A token that is refreshed and not stored logs the user out.
func TestClaudeCodeRefreshesItsLoginInASandbox(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend, level string) {
		var refreshes atomic.Int32
		vendor := loginServer(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/oauth/token") {
				http.NotFound(w, r)
				return
			}
			refreshes.Add(1)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"dummy-new","refresh_token":"dummy-next","expires_in":28800,"scope":"user:inference user:profile"}`)
		})
		r, _ := withAgents(t, "claude", greeter)
		r.Env = append(slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") }), vendor...)
		r.Confine(backend, level)
		login := filepath.Join(environ.Get(r.Env, "HOME"), ".claude", ".credentials.json")
		require.NoError(t, os.MkdirAll(filepath.Dir(login), 0o700))
		require.NoError(t, os.WriteFile(login, []byte(`{"claudeAiOauth":{"accessToken":"dummy-old","refreshToken":"dummy-first",`+
			`"expiresAt":1000,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`), 0o600))

		r.Pawl(0, "run", "demo.md", "--agent", "claude", "--check", "true")

		stored, err := os.ReadFile(login)
		require.NoError(t, err)
		require.EqualValues(t, 1, refreshes.Load())
		require.Contains(t, string(stored), "dummy-next")
	})
}

// Each check runs twice, for two tasks. It fails unless its tool works, and the first run leaves a cache in the home.
func TestOrdinaryToolsInASandbox(t *testing.T) {
	const page = "data:text/html,<script>document.write(6*7)</script>"
	for name, c := range map[string]struct {
		programs     string
		files        map[string]string
		check, cache string
	}{
		"node": {"node npm", map[string]string{"package.json": `{"name":"a","version":"1.0.0","scripts":{"test":"node --test"}}`,
			".gitignore": "package-lock.json\n",
			"a.test.js": `const s = require("http").createServer((_, r) => r.end()).listen(0, "127.0.0.1", () =>
				fetch("http://127.0.0.1:" + s.address().port).then(() => process.exit(0)))`}, "npm install --offline && npm test", ".npm/_logs"},
		"python": {"python3", map[string]string{"test_a.py": "import multiprocessing, tempfile, unittest\n" +
			"class A(unittest.TestCase):\n  def test(self):\n    tempfile.mkdtemp(); multiprocessing.Lock()\n"}, "python3 -m unittest", ".cache/pip"},
		"rust": {"cargo", map[string]string{"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			".gitignore": "target\nCargo.lock\n", "src/lib.rs": "#[test]\nfn a() {}\n"}, "cargo test --offline", ".cargo/registry"},
		"browser": {"", nil, `"$CHROMIUM" --headless $AS_ROOT --disable-gpu --no-first-run --disable-background-networking ` +
			`--disable-component-update --disable-sync --dump-dom '` + page + `' | grep -q '>42<'`, ".cache"},
	} {
		t.Run(name, func(t *testing.T) {
			eachSandbox(t, func(t *testing.T, backend, level string) {
				r := testutil.New(t)
				path := []string{environ.Get(r.Env, "PATH")}
				for program := range strings.FieldsSeq(c.programs) {
					path = append(path, folderOf(t, program))
				}
				r.Env = append(r.Env, "PATH="+strings.Join(append(path, "/usr/bin", "/bin"), ":"), "CHROMIUM="+os.Getenv("PAWL_TEST_CHROMIUM"))
				if os.Geteuid() == 0 {
					r.Env = append(r.Env, "AS_ROOT=--no-sandbox")
				}
				r.Confine(backend, level)
				r.Commit("plan.md", testutil.Checklist(2))
				for name, text := range c.files {
					r.Commit(name, text)
				}

				r.Pawl(0, testutil.RunArgs("plan.md", "--attempts", "1", "--check", c.check)...)

				require.DirExists(t, filepath.Join(environ.Get(r.Env, "HOME"), c.cache))
			})
		})
	}
}

// folderOf returns a folder with just the real program, since a version manager's stand-in needs the user's own home.
func folderOf(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skip(err)
	}
	ask := map[string][]string{"python3": {"python3", "-c", "import sys; print(sys.executable)"}, "cargo": {"rustup", "which", "cargo"}}[program]
	if ask != nil {
		if out, err := exec.CommandContext(t.Context(), ask[0], ask[1:]...).Output(); err == nil {
			return filepath.Dir(strings.TrimSpace(string(out)))
		}
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink(path, filepath.Join(dir, program)))
	return dir
}
