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

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/view"
)

// changes is what `pawl diff --json` prints, before the key "diff".
type changes struct {
	From  string   `json:"from"`
	To    string   `json:"to"`
	Files []string `json:"files"`
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	command := &cobra.Command{
		Use:               "diff [TASK]",
		Short:             "Show the feature's changes, or one task's",
		Long:              "Show the feature's changes from its base, a task's commit, a running task's edits so far, or a blocked task's saved work.",
		Example:           "  pawl diff --stat\n  pawl diff T3",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeFirstTask,
	}
	command.Flags().BoolVar(&stat, "stat", false, "show only how much of each file changed")
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) error {
		c, err := t.compare(ctx, args)
		if err != nil {
			return err
		}
		c.Stat = stat
		if !a.json {
			return t.showDiff(ctx, c)
		}
		files, err := t.Changed(ctx, c)
		if err != nil {
			return err
		}
		return printWithDiff(ctx, t, changes{From: c.From, To: c.To, Files: listed(files)}, c)
	})
}

// compare returns the feature's changes, or those of the task in args.
func (t *target) compare(ctx context.Context, args []string) (client.Comparison, error) {
	c, err := t.CompareBranch(ctx)
	if err != nil || len(args) == 0 {
		return c, err
	}
	id, err := t.TaskID(args[0])
	if err != nil {
		return c, err
	}
	c, err = t.CompareTask(ctx, id, c)
	if err == nil && c.SavedWork != "" {
		t.tell("%s is not on the branch. This is its saved work, %s.", id, c.SavedWork)
	} else if err == nil && c.Worktree != nil {
		t.tell("%s is not on the branch. These are its edits so far, in %s.", id, c.Worktree.Dir())
	}
	return c, err
}

// diffLines prints each line of the diff through format, and holds only that line in memory.
func (t *target) diffLines(ctx context.Context, c client.Comparison, format func(line string) string) error {
	diff := t.OpenDiff(ctx, c)
	defer diff.Close()
	in, out := bufio.NewReader(diff), bufio.NewWriter(t.out)
	for {
		line, err := in.ReadString('\n')
		if line != "" {
			_, _ = out.WriteString(format(line)) // Flush returns the error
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
func printWithDiff[T changes | client.Review](ctx context.Context, t *target, object T, c client.Comparison) error {
	var text bytes.Buffer
	encoder := newEncoder(&text)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(object)
	if err != nil {
		return err
	}
	fmt.Fprint(t.out, strings.TrimSuffix(text.String(), "\n}\n"), ",\n  \"diff\": \"")
	err = t.diffLines(ctx, c, func(line string) string {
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
func (t *target) showDiff(ctx context.Context, c client.Comparison) error {
	if !isTerminal(t.out) {
		return t.WriteDiff(ctx, t.out, c)
	}
	colour := t.getenv("NO_COLOR") == "" && t.getenv("TERM") != "dumb"
	return t.diffLines(ctx, c, func(line string) string { return paintDiff(line, colour) })
}

var diffStyles = map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1"}

func paintDiff(line string, colour bool) string {
	style := diffStyles[line[0]]
	line = view.Clean(strings.TrimSuffix(line, "\n"))
	if colour && style != "" {
		line = "\x1b[" + style + "m" + line + "\x1b[0m"
	}
	return line + "\n"
}
