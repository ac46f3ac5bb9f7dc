// Package git runs the git program. It knows repositories, refs and commits, and nothing of features.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

// commandTimeout bounds a command that waits on something it will never get, such as a signing prompt.
const commandTimeout = 15 * time.Minute

// maxTries bounds how often a command is run that was killed or met a lock.
const maxTries = 8

// durable are the options of every git command that writes: by default git syncs neither objects nor refs, and
// may leave a collector running behind it.
var durable = []string{"-c", "core.fsync=committed,reference", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}

// quiet keeps out all that could outlive a command, and the user's settings that would change what one does or prints.
// Hooks are jobs of their own; newer gits also take them from settings.
var quiet = options(`core.hooksPath=/dev/null core.fsmonitor=false core.quotePath=false core.safecrlf=false color.ui=false
	log.showSignature=false log.follow=false i18n.logOutputEncoding=UTF-8 trailer.separators=: rerere.enabled=false
	submodule.recurse=false merge.verifySignatures=false merge.ff=true merge.autoStash=false branch.HEAD.mergeOptions=
	hook.pre-commit.enabled=false hook.prepare-commit-msg.enabled=false hook.commit-msg.enabled=false
	hook.post-commit.enabled=false hook.post-checkout.enabled=false hook.post-merge.enabled=false
	hook.post-rewrite.enabled=false hook.post-index-change.enabled=false hook.reference-transaction.enabled=false`)

func options(settings string) (args []string) {
	for setting := range strings.FieldsSeq(settings) {
		args = append(args, "-c", setting)
	}
	return args
}

// Repo is a directory in which to run git.
type Repo struct {
	Dir string
	// GitDir, if set, is used whatever Dir's own .git says, since an agent can rewrite that.
	GitDir string
	// Env is the user's environment.
	Env []string
	// Lock is inherited by every command, so that a git that outlives the service still holds it.
	Lock *os.File
	// Warnings, if set, gets what commands that succeed print on stderr.
	Warnings *strings.Builder
	// Lookup, if set, answers Points and Resolve.
	Lookup *Lookup
}

// Error is a git command that failed.
type Error struct {
	Args   []string
	Code   int
	Stderr string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s (exit %d)", strings.Join(e.Args[:min(len(e.Args), 6)], " "), e.Stderr, e.Code)
}

// Refused reports whether git ran to its end and said no, as opposed to being killed or not starting.
func Refused(err error) bool {
	var failed *Error
	return errors.As(err, &failed) && failed.Code > 0
}

var (
	unsigned     = regexp.MustCompile(`failed to sign|gpg failed|[Cc]ouldn't (load|find|sign)|signingkey needs|failed to write commit object`)
	notOfTheWork = regexp.MustCompile(`(?i)filter|no space|quota|read-only file system|insufficient permission|\.lock|cannot lock|dubious`)
)

// SigningFailed reports whether an error is that of a commit that could not be signed.
func SigningFailed(err error) bool {
	return err != nil && unsigned.MatchString(err.Error()) && !disk.Full(err)
}

// AboutFiles reports whether git refused because of a worktree's files, and not of the machine or the repository.
func AboutFiles(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Code > 0 && !notOfTheWork.MatchString(failed.Stderr)
}

// In returns the repository as seen from another of its worktrees.
func (r Repo) In(dir string) Repo {
	r.Dir, r.GitDir, r.Lookup = dir, "", nil
	return r
}

// With returns the repository with more variables set.
func (r Repo) With(variables ...string) Repo {
	r.Env = slices.Concat(r.Env, variables)
	return r
}

// Run returns a command's output, less its last line end.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Do runs a command for its effect.
func (r Repo) Do(ctx context.Context, args ...string) error {
	_, err := r.Feed(ctx, "", args...)
	return err
}

// Feed is Run with text on stdin.
func (r Repo) Feed(ctx context.Context, stdin string, args ...string) (string, error) {
	for tries := 1; ; tries++ {
		var out bytes.Buffer
		err := r.stream(ctx, stdin, &out, args)
		// A question that was cut off must not read as a no.
		var failed *Error
		cutOff := errors.As(err, &failed) && failed.Code < 0 && repeatable(args)
		if err == nil || tries == maxTries || !cutOff && !r.outwaitLock(ctx, err) {
			return strings.TrimSuffix(out.String(), "\n"), err
		}
	}
}

// repeatable reports whether a command changes nothing that a second run would trip over.
func repeatable(args []string) bool {
	return !slices.ContainsFunc(args[:min(len(args), 5)], func(arg string) bool {
		return slices.Contains([]string{"add", "checkout", "cherry-pick", "clean", "commit", "merge", "read-tree", "reset",
			"revert", "submodule", "update-index", "update-ref"}, arg)
	})
}

// Stream copies a command's output to w, for output of any size.
func (r Repo) Stream(ctx context.Context, w io.Writer, args ...string) error {
	return r.stream(ctx, "", w, args)
}

// Paths returns the NUL-separated fields of a command's output.
func (r Repo) Paths(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Run(ctx, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Args returns all the arguments of a command, for a caller that runs it as a job.
func (r Repo) Args(args ...string) []string {
	if r.GitDir != "" {
		args = append([]string{"--git-dir=" + r.GitDir, "--work-tree=" + r.Dir, "-c", "core.sparseCheckout=false"}, args...)
	}
	return slices.Concat(durable, quiet, args)
}

func (r Repo) command(ctx context.Context, args []string) (*exec.Cmd, error) {
	program, err := environ.LookPath("git", r.Env)
	if err != nil {
		return nil, fmt.Errorf("git is needed and is not on PATH: %w", err)
	}
	cmd := exec.CommandContext(ctx, program, r.Args(args...)...)
	cmd.Dir, cmd.Env = r.Dir, slices.Concat(r.Env, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
		"GIT_LITERAL_PATHSPECS=1", "GIT_EDITOR=true"})
	return cmd, nil
}

func (r Repo) stream(ctx context.Context, stdin string, stdout io.Writer, args []string) error {
	// A git that is killed leaves locks behind, so it finishes even when its caller has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
	defer cancel()
	cmd, err := r.command(ctx, args)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &stderr, 5*time.Second
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	if r.Lock != nil {
		cmd.ExtraFiles = []*os.File{r.Lock}
	}
	err = cmd.Run()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return &Error{Args: args, Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	if r.Warnings != nil {
		r.Warnings.Write(stderr.Bytes())
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("git %s in %s: %w", args[0], r.Dir, err)
	}
	return nil
}
