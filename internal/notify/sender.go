// Package notify delivers a feature's notices: to a command, a webhook, Slack, the desktop or Linear.
package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/textutil"
)

// Sender makes one attempt to deliver a notice. Retries are the caller's.
type Sender interface {
	// Send delivers n to t. Commands run in dir; env supplies their environment and every credential.
	// A failure is an *Error.
	Send(ctx context.Context, t Target, n Notice, dir string, env []string) error
}

// Error is a failed delivery. Its text holds no token and no secret URL.
type Error struct {
	// Permanent says that a retry cannot help.
	Permanent bool
	// RetryAfter is how long the receiver asked to be left alone; zero if it did not say.
	RetryAfter time.Duration
	Err        error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func permanent(format string, args ...any) *Error {
	return &Error{Permanent: true, Err: fmt.Errorf(format, args...)}
}

// notifier is one kind of target.
type notifier struct {
	key         string
	options     []string // the shared optional keys that it takes
	needsTicket bool
	chosen      func(Target) bool
	validate    func(Target) error        // optional
	detail      func(Target) string       // optional; tells targets of one kind apart
	moves       func(Target, Notice) bool // optional; notices that it wants by default though nobody is needed
	send        func(context.Context, *delivery) error
}

func notifiers() []notifier {
	return []notifier{
		commandNotifier(),
		webhookNotifier(),
		slackNotifier(),
		desktopNotifier(),
		linearNotifier(),
	}
}

// sendTimeout bounds one attempt.
const sendTimeout = 30 * time.Second

// New returns the real Sender.
func New() Sender { return sender{timeout: sendTimeout} }

type sender struct{ timeout time.Duration }

func (s sender) Send(ctx context.Context, t Target, n Notice, dir string, env []string) error {
	if err := t.Validate(); err != nil {
		return &Error{Permanent: true, Err: err}
	}
	kind, _ := t.notifier()
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within %s", s.timeout))
	defer cancel()
	d := &delivery{target: t, notice: n, dir: dir, env: env, secrets: secret.Values(env)}
	// Notices quote agents and checks, and leave the machine.
	d.notice.Text = secret.Mask(n.Text, d.secrets)
	err := kind.send(ctx, d)
	if err == nil {
		return nil
	}
	failure := &Error{}
	errors.As(err, &failure)
	// The cause is flattened to text, so that nothing unmasked can be unwrapped from it.
	text := secret.Mask(t.String()+": "+err.Error(), d.secrets)
	return &Error{Permanent: failure.Permanent, RetryAfter: failure.RetryAfter, Err: errors.New(text)}
}

// delivery is one attempt.
type delivery struct {
	target  Target
	notice  Notice
	dir     string
	env     []string
	secrets []string // masked in errors
}

// credential reads a variable that must be set, and keeps its value out of errors.
func (d *delivery) credential(name string) (string, error) {
	value := strings.TrimSpace(environ.Get(d.env, name))
	if value == "" {
		return "", permanent("%s is not set; export it, then `pawl run` or `pawl resume` again", name)
	}
	d.secrets = append(d.secrets, value)
	return value, nil
}

// quote makes a receiver's words fit for an error. It masks before it cuts, or half a secret could be left.
func (d *delivery) quote(text string) string {
	return textutil.Line(secret.Mask(text, d.secrets), 300)
}
