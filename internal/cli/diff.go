package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/view"
)

// changes is what `pawl diff --json` prints, before the key "diff".
type changes struct {
	From  string   `json:"from"`
	To    string   `json:"to"`
	Files []string `json:"files"`
}

// comparison is a diff to show.
type comparison struct {
	from, to string
	stat     bool
	// secrets are masked in it.
	secrets []string
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	command := &cobra.Command{
		Use:               "diff [TASK]",
		Short:             "Show the feature's changes, or one task's",
		Long:              "Show the feature's changes from its base, a task's commit, or a blocked task's saved work.",
		Example:           "  pawl diff --stat\n  pawl diff T3",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeFirstTask,
	}
	command.Flags().BoolVar(&stat, "stat", false, "show only how much of each file changed")
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) error {
		c, err := t.span(ctx)
		if err == nil && len(args) > 0 {
			c, err = t.taskSpan(ctx, args[0], c)
		}
		if err != nil {
			return err
		}
		if c.stat = stat; !a.json {
			return t.showDiff(ctx, c)
		}
		files, err := t.repo.Changed(ctx, c.from, c.to)
		if err != nil {
			return err
		}
		return printWithDiff(ctx, t, changes{From: c.from, To: c.to, Files: listed(files)}, c)
	})
}

// span compares the feature's base with its branch's tip.
func (t *target) span(ctx context.Context) (comparison, error) {
	spec, err := t.spec()
	if err != nil {
		return comparison{}, err
	}
	tip, err := t.repo.Resolve(ctx, t.claim.BranchRef())
	if err == nil && tip == "" {
		err = fmt.Errorf("the branch %s does not exist; `pawl run` makes it", t.claim.Branch())
	}
	return comparison{from: spec.Base, to: tip}, err
}

// taskSpan compares the two sides of a task's commit within the branch, or else of its saved work.
func (t *target) taskSpan(ctx context.Context, typed string, branch comparison) (c comparison, err error) {
	id, err := t.spelt(typed)
	if err != nil {
		return c, err
	}
	finished, err := t.claim.Finished(ctx, t.repo, branch.from, branch.to)
	if err != nil {
		return c, err
	}
	for _, task := range finished {
		if task.ID == id {
			parent, err := t.repo.Resolve(ctx, task.Commit+"^")
			return comparison{from: parent, to: task.Commit}, err
		}
	}
	if c.to, err = t.repo.Resolve(ctx, t.claim.WorkRef(id)); err != nil {
		return c, err
	}
	if c.to == "" {
		return c, fmt.Errorf("%s has no commit on %s and no saved work; `pawl logs %s` shows what it is doing",
			id, t.claim.Branch(), id)
	}
	t.tell("%s is not on the branch. This is its saved work, %s.", id, t.claim.WorkRef(id))
	c.secrets = t.secrets()
	c.from, err = t.repo.Run(ctx, "merge-base", branch.to, c.to)
	return c, err
}

func (t *target) writeDiff(ctx context.Context, w io.Writer, c comparison) error {
	form := "--patch"
	if c.stat {
		form = "--stat"
	}
	masked := secret.NewWriter(w, c.secrets)
	err := t.repo.Stream(ctx, masked, "diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/", form,
		c.from, c.to, "--")
	return errors.Join(err, masked.Close())
}

func (t *target) openDiff(ctx context.Context, c comparison) io.ReadCloser {
	diff, writer := io.Pipe()
	go func() { _ = writer.CloseWithError(t.writeDiff(ctx, writer, c)) }()
	return diff
}

// diffLines prints each line of the diff as spell has it, and holds only that line in memory.
func (t *target) diffLines(ctx context.Context, c comparison, spell func(line string) string) error {
	diff := t.openDiff(ctx, c)
	defer diff.Close()
	in, out := bufio.NewReader(diff), bufio.NewWriter(t.out)
	for {
		line, err := in.ReadString('\n')
		if line != "" {
			_, _ = out.WriteString(spell(line)) // Flush returns the error
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

// printWithDiff prints an object as JSON, with the diff as its last key.
func printWithDiff[T changes | reviewed](ctx context.Context, t *target, object T, c comparison) error {
	var text bytes.Buffer
	encoder := newEncoder(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(object); err != nil {
		return err
	}
	fmt.Fprint(t.out, strings.TrimSuffix(text.String(), "\n}\n"), ",\n  \"diff\": \"")
	err := t.diffLines(ctx, c, func(line string) string {
		text.Reset()
		_ = encoder.Encode(line) // a string always encodes
		return string(text.Bytes()[1 : text.Len()-len("\"\n")])
	})
	if err == nil {
		_, err = fmt.Fprint(t.out, "\"\n}\n")
	}
	return err
}

// showDiff gives a pipe git's exact bytes. A terminal gets colour, and none of the control codes in the files.
func (t *target) showDiff(ctx context.Context, c comparison) error {
	if !isTerminal(t.out) {
		return t.writeDiff(ctx, t.out, c)
	}
	colour := t.getenv("NO_COLOR") == "" && t.getenv("TERM") != "dumb"
	return t.diffLines(ctx, c, func(line string) string { return paintDiff(line, colour) })
}

var diffStyles = map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1"}

func paintDiff(line string, colour bool) string {
	style := diffStyles[line[0]]
	if line = view.Clean(strings.TrimSuffix(line, "\n")); colour && style != "" {
		line = "\x1b[" + style + "m" + line + "\x1b[0m"
	}
	return line + "\n"
}
