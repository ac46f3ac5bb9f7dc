package advisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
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
	data := prompt.Operator{Shared: shared, Status: in.status, Message: in.message}
	asked := f.Journal.Feature().Asked
	for _, record := range asked[max(0, len(asked)-remembered):] {
		data.History = append(data.History, prompt.Exchange{Message: record.Message, Reply: record.Reply})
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
	for _, finding := range lastFindings(f.Journal.Of(in.Label()), in.Phase) {
		data.Earlier = append(data.Earlier, finding.Severity+": "+finding.Text)
	}
	return f.Prompts().Review(data)
}

// lastFindings returns those of a reviewer's last round in a phase. A launch that did not complete is no round.
func lastFindings(h store.History, phase string) []agent.Finding {
	for _, record := range slices.Backward(h.Returns) {
		if record.Phase != phase {
			break
		}
		if findings := record.Outcome.Report.Findings; record.Completed() || len(findings) > 0 {
			return findings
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
