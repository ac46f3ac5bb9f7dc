package advisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// remembered is how many of the lead's notes, or of the operator's exchanges, a prompt has.
const remembered = 20

func instructions(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Consultation, key []string) (string, error) {
	shared := f.Briefing(tree, f.Notes(in.Task))
	switch in.Role {
	case store.Research:
		data := prompt.Research{Shared: shared}
		for _, task := range f.Plan().Tasks {
			if !task.Done {
				data.Tasks = append(data.Tasks, task.ID+" "+task.Title)
			}
		}
		return f.Prompts().Research(data)
	case store.Review:
		return review(ctx, f, shared, in, f.Folder.Jobs(key...)+".diff")
	case store.Lead:
		return lead(ctx, f, shared, in)
	}
	data := prompt.Operator{Shared: shared, Status: in.status, Message: in.message.Text, From: textutil.Line(in.message.By, 80), Tasks: accounts(f), Findings: evidence.OpenFindings(f.Journal)}
	asked := f.Journal.Feature().Asked
	for _, record := range asked[max(0, len(asked)-remembered):] {
		data.History = append(data.History, prompt.Exchange{Message: record.Message, Reply: record.Reply, From: textutil.Line(record.By, 80)})
	}
	return f.Prompts().Operator(data)
}

func review(
	ctx context.Context, f *workspace.Feature, shared prompt.Shared, in Consultation, diffPath string,
) (text string, err error) {
	data := prompt.Review{Shared: shared, Reviewer: in.Reviewer, From: in.From, To: in.To, DiffPath: diffPath}
	if err := writeDiff(ctx, f, in, diffPath); err != nil {
		return "", err
	}
	if found := prompt.Read(diffPath); len(found) > 0 {
		data.Diff = found[0].Text
	}
	data.DiffStat, err = f.Repo.Run(ctx, "diff-tree", "-r", "--stat=100", "--stat-count=200", in.From, in.To)
	if err != nil {
		return "", err
	}
	finished, err := f.Finished(ctx, f.Repo, in.From, in.To)
	if err != nil {
		return "", err
	}
	for _, task := range finished {
		data.Tasks = append(data.Tasks, f.Task(task.ID))
	}
	round := lastRound(f.Journal.Of(in.Label()), in.Phase)
	for _, finding := range cmp.Or(round, &store.Returned{}).Outcome.Report.Findings {
		data.Earlier = append(data.Earlier, finding.Severity+": "+finding.Text)
	}
	for _, extra := range f.Journal.Feature().Extras {
		if h := f.Journal.Of(extra.Task); round != nil && h.Note != "" && h.Return.Seq > round.Seq {
			data.Replies = append(data.Replies, extra.Task+": "+h.Note)
		}
	}
	return f.Prompts().Review(data)
}

// accounts says of each task that was launched what its agents said, and why it last failed.
func accounts(f *workspace.Feature) []string {
	var lines []string
	for _, launch := range f.Journal.Feature().Launches {
		h := f.Journal.Of(launch.Task)
		if launch.Role != store.Implement || h.Launch != launch {
			continue
		}
		line := launch.Task + " " + textutil.Line(f.Task(launch.Task).Title, 120) + ", " + evidence.Count(len(h.Runs), "iteration") + "."
		if said := cmp.Or(h.Told(600), h.Note); said != "" {
			line += " Its agents said: " + textutil.Line(said, 600)
		}
		if failed := store.Last(h.Failures); failed != nil {
			line += fmt.Sprintf("\nIteration %d failed: %s", failed.Iteration, textutil.Line(failed.Reason, 300))
			if failed.Log != "" {
				line += " (its output is in " + failed.Log + ")"
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// lastRound returns a reviewer's last round in a phase. A launch that did not complete is no round.
func lastRound(h store.History, phase string) *store.Returned {
	for _, record := range slices.Backward(h.Returns) {
		if record.Phase != phase {
			break
		}
		if record.Completed() || len(record.Outcome.Report.Findings) > 0 {
			return record
		}
	}
	return nil
}

func writeDiff(ctx context.Context, f *workspace.Feature, in Consultation, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	masked := secret.NewWriter(file, f.Secrets)
	return errors.Join(f.Repo.Stream(ctx, masked, "diff-tree", "-p", "-M", in.From, in.To), masked.Close(), file.Close())
}

func lead(ctx context.Context, f *workspace.Feature, shared prompt.Shared, in Consultation) (string, error) {
	data := prompt.Lead{Shared: shared, Trigger: in.Trigger}
	for _, record := range slices.Backward(f.Journal.Of(store.Lead).Returns) {
		if note := record.Outcome.Report.Note; note != "" && len(data.Memory) < remembered {
			data.Memory = append(data.Memory, "("+record.Subject+") "+note)
		}
	}
	slices.Reverse(data.Memory)
	if in.Trigger == OnGate {
		found, err := evidence.Gather(ctx, f.Repo, f.Folder, in.From, in.To)
		if err != nil {
			return "", err
		}
		data.Matter = found.Markdown()
		return f.Prompts().Lead(data)
	}
	task, h := f.Task(in.Task), f.Journal.Of(in.Task)
	data.Task, data.Matter = &task, h.Note
	if failed, last := store.Last(h.Failures), h.Return; in.Trigger == OnFailure && failed != nil && last != nil {
		data.Matter = fmt.Sprintf("%s\n\n%s\n\nWhat the agent did:\n%s\n\nIts edits are in %s.%s", failed.Reason,
			failed.Excerpt, last.Outcome.Trail, f.Worktree(store.TeamTree(last.Team)), h.Explain())
	}
	return f.Prompts().Lead(data)
}
