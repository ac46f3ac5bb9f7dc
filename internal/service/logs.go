package service

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/secret"
)

func logPath(h home.Home) string { return filepath.Join(h.Logs(), "service.log") }

// outputPath takes what a detached service cannot log: the error that it exits with, or a panic.
func outputPath(h home.Home) string { return filepath.Join(h.Logs(), "service.out") }

// openLog returns a logger of JSON lines with secrets masked. A service in the foreground also logs to stderr.
func openLog(h home.Home, secrets []string) *slog.Logger {
	var out io.Writer = &lumberjack.Logger{Filename: logPath(h), MaxSize: 10, MaxBackups: 5}
	if !detached(h) {
		out = io.MultiWriter(out, os.Stderr)
	}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{
		// Mask before encoding, which would change a secret that holds a quote.
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
				a.Value = slog.StringValue(secret.Mask(a.Value.String(), secrets))
			}
			return a
		},
	}))
}

func detached(h home.Home) bool {
	stderr, err := os.Stderr.Stat()
	if err != nil {
		return true
	}
	output, err := os.Stat(outputPath(h))
	return err == nil && os.SameFile(stderr, output)
}

// newOutput starts a fresh output file, and keeps the last one that had anything to say.
func newOutput(h home.Home) (*os.File, error) {
	if err := os.MkdirAll(h.Logs(), 0o700); err != nil {
		return nil, err
	}
	path := outputPath(h)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func logSize(h home.Home) int {
	info, err := os.Stat(logPath(h))
	if err != nil {
		return 0
	}
	return int(info.Size())
}

// lastWords is why a service died: the start of its output, where an error or panic is named, or else the end of what
// it logged after the given offset.
func lastWords(h home.Home, offset int) string {
	const shown = 12
	output, _ := os.ReadFile(outputPath(h)) // either file may be missing
	if text := strings.TrimSpace(string(output)); text != "" {
		lines := strings.Split(text, "\n")
		return strings.Join(lines[:min(len(lines), shown)], "\n")
	}
	log, _ := os.ReadFile(logPath(h))
	if offset <= len(log) {
		log = log[offset:]
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-shown):], "\n")
}
