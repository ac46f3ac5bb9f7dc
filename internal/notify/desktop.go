package notify

import (
	"context"
	"runtime"
	"strings"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/textutil"
)

const desktopMaxText = 400

// Notification servers read the body as markup, and notify-send expands backslash escapes in it.
var bodyEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`)

func desktopNotifier() notifier {
	return notifier{key: "desktop", chosen: func(t Target) bool { return t.Desktop }, send: sendDesktop}
}

func sendDesktop(ctx context.Context, d *delivery) error {
	argv := desktopCommand(runtime.GOOS, d.notice)
	path, err := environ.LookPath(argv[0], d.env)
	if err != nil {
		return permanent("%s is not on PATH; install it (on Linux it comes with libnotify), or use a command notifier",
			argv[0])
	}
	return d.run(ctx, nil, path, argv[1:]...)
}

// desktopCommand passes the notice as arguments only, never as part of a script.
func desktopCommand(system string, n Notice) []string {
	title := strings.ReplaceAll(n.title(), "\x00", "")
	text := textutil.Cut(textutil.Clean(n.Text), desktopMaxText)
	if system == "darwin" {
		// The title starts with "pawl", so osascript's options end there.
		return []string{
			"osascript", "-e", "on run argv",
			"-e", "display notification (item 2 of argv) with title (item 1 of argv)",
			"-e", "end run", title, text,
		}
	}
	return []string{"notify-send", "--app-name=pawl", "--", title, bodyEscaper.Replace(text)}
}
