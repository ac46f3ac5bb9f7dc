package temporalserver

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

// logger passes the server's warnings and errors to the service's log.
type logger struct {
	to    *slog.Logger
	muted atomic.Bool
	// damaged is called when SQLite finds a file damaged, which the server would only try again for ever.
	damaged func()
}

func newLogger(to *slog.Logger) *logger { return &logger{to: to.With("part", "temporal")} }

// mute drops the errors that a stopping server reports of its own cancelled calls.
func (l *logger) mute() { l.muted.Store(true) }

func (l *logger) Debug(string, ...tag.Tag)           {}
func (l *logger) Info(string, ...tag.Tag)            {}
func (l *logger) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelWarn, msg, tags) }
func (l *logger) Error(msg string, tags ...tag.Tag)  { l.write(slog.LevelError, msg, tags) }
func (l *logger) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }

func (l *logger) Panic(msg string, tags ...tag.Tag) {
	l.write(slog.LevelError, msg, tags)
	panic(msg)
}

// Fatal must not return: its callers go on with nil values.
func (l *logger) Fatal(msg string, tags ...tag.Tag) {
	l.write(slog.LevelError, msg, tags)
	if l.muted.Load() {
		select {} // the process is on its way out, with its own exit code
	}
	fmt.Fprintln(os.Stderr, "the embedded Temporal server failed:", msg, attributes(tags))
	os.Exit(1)
}

func (l *logger) write(level slog.Level, msg string, tags []tag.Tag) {
	// The HTTP API is off on purpose, and the Web UI always asks for pages that the server then trims.
	expected := strings.HasPrefix(msg, "HTTP API port has not been set") || strings.HasPrefix(msg, "GetHistory page size")
	for _, t := range tags {
		if t.Key() == "error" && l.damaged != nil && malformed(fmt.Sprint(t.Value())) {
			l.damaged()
		}
	}
	if !l.muted.Load() && !expected {
		l.to.LogAttrs(context.Background(), level, msg, attributes(tags)...)
	}
}

func attributes(tags []tag.Tag) []slog.Attr {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	return attrs
}
