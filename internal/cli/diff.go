package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// changes is what `pawl diff --json` prints.
type changes struct {
	From  string   `json:"from"`
	To    string   `json:"to"`
	Files []string `json:"files"`
	Diff  string   `json:"diff"`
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
		from, to, err := t.span(ctx)
		if err == nil && len(args) > 0 {
			from, to, err = t.taskSpan(ctx, args[0], from, to)
		}
		if err != nil {
			return err
		}
		if !a.json {
			return t.showDiff(ctx, from, to, stat)
		}
		c, err := t.changes(ctx, from, to, stat)
		if err != nil {
			return err
		}
		return result(a, c, nil)
	})
}

// span returns the feature's base and its branch's tip.
func (t *target) span(ctx context.Context) (base, tip string, err error) {
	spec, err := t.spec()
	if err != nil {
		return "", "", err
	}
	if tip, err = t.repo.Resolve(ctx, t.claim.BranchRef()); err == nil && tip == "" {
		err = fmt.Errorf("the branch %s does not exist; `pawl run` makes it", t.claim.Branch())
	}
	return spec.Base, tip, err
}

// taskSpan returns the two sides of a task's commit, or else of its saved work.
func (t *target) taskSpan(ctx context.Context, typed, base, tip string) (from, to string, err error) {
	id, err := t.spelt(typed)
	if err != nil {
		return "", "", err
	}
	finished, err := t.claim.Finished(ctx, t.repo, base, tip)
	if err != nil {
		return "", "", err
	}
	for _, task := range finished {
		if task.ID == id {
			from, err = t.repo.Resolve(ctx, task.Commit+"^")
			return from, task.Commit, err
		}
	}
	if to, err = t.repo.Resolve(ctx, t.claim.WorkRef(id)); err != nil {
		return "", "", err
	}
	if to == "" {
		return "", "", fmt.Errorf("%s has no commit on %s and no saved work; `pawl logs %s` shows what it is doing",
			id, t.claim.Branch(), id)
	}
	t.tell("%s is not on the branch. This is its saved work, %s.", id, t.claim.WorkRef(id))
	from, err = t.repo.Run(ctx, "merge-base", tip, to)
	return from, to, err
}

func diffArgs(from, to string, stat bool) []string {
	form := "--patch"
	if stat {
		form = "--stat"
	}
	return []string{"diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/", form, from, to, "--"}
}

func (t *target) changes(ctx context.Context, from, to string, stat bool) (changes, error) {
	files, err := t.repo.Changed(ctx, from, to)
	var diff strings.Builder
	if err == nil {
		err = t.repo.Stream(ctx, &diff, diffArgs(from, to, stat)...)
	}
	return changes{From: from, To: to, Files: listed(files), Diff: diff.String()}, err
}

// showDiff gives a pipe git's exact bytes. A terminal gets colour, and none of the control codes in the files.
func (t *target) showDiff(ctx context.Context, from, to string, stat bool) error {
	if !isTerminal(t.out) {
		return t.repo.Stream(ctx, t.out, diffArgs(from, to, stat)...)
	}
	c, err := t.changes(ctx, from, to, stat)
	paintDiff(t.out, c.Diff, t.getenv("NO_COLOR") == "" && t.getenv("TERM") != "dumb")
	return err
}

func paintDiff(w io.Writer, diff string, colour bool) {
	styles := map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1"}
	for line := range strings.Lines(diff) {
		style := styles[line[0]]
		if line = view.Clean(strings.TrimSuffix(line, "\n")); colour && style != "" {
			line = "\x1b[" + style + "m" + line + "\x1b[0m"
		}
		fmt.Fprintln(w, line)
	}
}

// reviewed is what `pawl review --json` prints.
type reviewed struct {
	Gate     *workflows.GateStatus `json:"gate"`
	Evidence *evidence.Evidence    `json:"evidence"`
	Diff     string                `json:"diff"`
}

func (a *app) reviewCommand() *cobra.Command {
	return a.onFeature(&cobra.Command{
		Use:     "review",
		Short:   "Show the open gate's evidence and diff",
		Example: "  pawl review | less",
	}, func(ctx context.Context, t *target, _ []string) error {
		gate, gathered, err := t.gateEvidence(ctx)
		if err != nil {
			return err
		}
		if tip, err := t.repo.Resolve(ctx, t.folder.BranchRef()); err == nil && tip != gate.Commit {
			a.tell("This evidence is stale: %s has moved to %.10s. `pawl run` checks that and opens the gate again.",
				t.folder.Branch(), tip)
		}
		if a.json {
			c, err := t.changes(ctx, gate.From, gate.Commit, false)
			if err != nil {
				return err
			}
			return result(a, reviewed{Gate: gate, Evidence: gathered, Diff: c.Diff}, nil)
		}
		line("%s", gathered.Markdown())(a.out)
		if err := t.showDiff(ctx, gate.From, gate.Commit, false); err != nil {
			return err
		}
		line("\nTo pass this gate:  pawl approve --commit %.12s\nTo send it back:    pawl reject 'what to change'",
			gate.Commit)(a.out)
		return nil
	})
}

func (t *target) gateEvidence(ctx context.Context) (*workflows.GateStatus, *evidence.Evidence, error) {
	status, err := t.status(ctx)
	if err != nil {
		return nil, nil, err
	}
	if status.Gate == nil {
		return nil, nil,
			fmt.Errorf("%s has no open gate; `pawl diff` and `pawl report` show its work so far", t.claim.Name)
	}
	gathered, err := evidence.Gather(ctx, t.repo, t.folder, status.Gate.From, status.Gate.Commit)
	return status.Gate, gathered, err
}
