//go:build real

package real

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/e2e/client"
	"github.com/pawl/pawl/internal/testutil"
)

// browser is one tab of headless Chromium, driven over a pipe, so that it opens no port.
type browser struct {
	t       testing.TB
	in, out *os.File
	replies *bufio.Reader
	calls   int64
	session string
	// requested holds the URL of every request that a page made, and refused those that were not logged in.
	requested, refused []string
}

func startBrowser(t testing.TB) *browser {
	profile := t.TempDir()
	args := []string{"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--window-size=1500,1500",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync",
		"--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start otherwise
	}
	commands, in, err := os.Pipe()
	require.NoError(t, err)
	defer commands.Close()
	out, replies, err := os.Pipe()
	require.NoError(t, err)
	defer replies.Close()
	cmd := exec.Command(program(t, "PAWL_TEST_CHROMIUM"), args...)
	cmd.Env, cmd.ExtraFiles = []string{"HOME=" + profile, "PATH=/usr/bin:/bin"}, []*os.File{commands, replies}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		in.Close() // which makes it exit
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		out.Close()
	})
	b := &browser{t: t, in: in, out: out, replies: bufio.NewReader(out)}
	tab := b.call("Target.createTarget", `{"url": "about:blank"}`).Get("targetId").Raw
	b.session = b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+tab+`}`).Get("sessionId").Str
	b.call("Network.enable", `{}`)
	return b
}

// call makes one call of the DevTools protocol. Its result is empty if a page was replaced meanwhile.
func (b *browser) call(method, params string) gjson.Result {
	b.t.Helper()
	b.calls++
	request := client.JSON(b.t, struct {
		ID      int64           `json:"id"`
		Session string          `json:"sessionId,omitempty"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}{b.calls, b.session, method, json.RawMessage(params)})
	_, err := b.in.WriteString(request + "\x00")
	require.NoError(b.t, err)
	require.NoError(b.t, b.out.SetReadDeadline(time.Now().Add(testutil.Patience)))
	for {
		text, err := b.replies.ReadString(0)
		require.NoError(b.t, err, "Chromium did not answer %s", method)
		message := gjson.Parse(text)
		if message.Get("method").Str == "Network.requestWillBeSent" {
			b.requested = append(b.requested, message.Get("params.request.url").Str)
		}
		if response := message.Get("params.response"); response.Get("status").Int() == http.StatusUnauthorized {
			b.refused = append(b.refused, response.Get("url").Str)
		}
		if message.Get("id").Int() == b.calls {
			return message.Get("result")
		}
	}
}

func (b *browser) visit(url string) { b.call("Page.navigate", `{"url": `+client.JSON(b.t, url)+`}`) }

func (b *browser) evaluate(script string) string {
	return b.call("Runtime.evaluate", `{"expression": `+client.JSON(b.t, script)+`}`).Get("result.value").String()
}

// until waits for a script's value to have each of the texts.
func (b *browser) until(script string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(testutil.Patience / 3)
	for _, text := range texts {
		for value := ""; !strings.Contains(value, text); value = b.evaluate(script) {
			if time.Now().After(deadline) {
				b.shoot("failure")
				b.t.Fatalf("%s has no %q:\n%s", b.evaluate("location.href"), text, value)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
}

// shows waits until the page, or a frame in it, shows each of the texts. The Web UI renders Markdown in frames.
func (b *browser) shows(texts ...string) {
	b.t.Helper()
	b.until(`[document, ...[...document.querySelectorAll("iframe")].map(frame => frame.contentDocument)]
		.map(page => page?.body?.innerText).join("\n")`, texts...)
}

// click clicks the first link or button whose text begins so.
func (b *browser) click(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll("a, button, [role=menuitem]")]
		.find(e => e.checkVisibility() && e.innerText.trim().startsWith(%s))
		.click() ?? "clicked"`, client.JSON(b.t, text)), "clicked")
}

// shoot saves a screenshot, if PAWL_TEST_SCREENSHOTS names a folder.
func (b *browser) shoot(name string) {
	if dir := os.Getenv("PAWL_TEST_SCREENSHOTS"); dir != "" {
		picture, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", `{}`).Get("data").Str)
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
}
