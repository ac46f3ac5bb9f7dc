// Package evidence collects what is known of a feature's work, for a person who must decide whether to trust it.
// Every text in its results has been through textutil.Clean.
package evidence

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Evidence is what there is to know of a feature's branch between two commits.
type Evidence struct {
	Feature string `json:"feature"`
	Branch  string `json:"branch"`
	From    string `json:"from"`
	Commit  string `json:"commit"`
	// SameCode lists Commit and those before it from which it differs only in the plan's progress marks.
	SameCode []string `json:"same_code"`
	Diff     Diff     `json:"diff"`
	Tasks    []Task   `json:"tasks"`
	// Outside lists the commits that pawl did not make.
	Outside []Commit `json:"outside_commits,omitempty"`
	// Checks are those of the branch as a whole.
	Checks  []Round    `json:"checks"`
	Reviews []Review   `json:"reviews"`
	Lead    *Judgement `json:"lead,omitempty"`
	// Decisions are the owner's, of the whole feature so far.
	Decisions []Decision `json:"decisions"`
	// Manual is what only a person can verify and nobody has yet, of tasks and of phases.
	Manual []ManualItem `json:"manual"`
	Cost   cost.Spend   `json:"cost"`
}

// Commit is a commit on the branch.
type Commit struct {
	SHA     string `json:"sha"`
	Subject string `json:"subject"`
}

// Diff sums up the changes.
type Diff struct {
	Files   []File `json:"files"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
}

// File is one changed file, with its counts of lines.
type File struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

// String reads "3 files, +10 -2".
func (d Diff) String() string {
	return fmt.Sprintf("%s, +%d -%d", Count(len(d.Files), "file"), d.Added, d.Deleted)
}

// Round is one run of the checks on the branch as a whole.
type Round struct {
	// Occasion is "phase", "final", "landing" or "undo".
	Occasion string `json:"occasion"`
	Phase    string `json:"phase,omitempty"`
	// Commit is what was checked, which may come before the evidence's own.
	Commit string  `json:"commit"`
	Checks []Check `json:"checks"`
}

// Judgement is the lead's word on the evidence.
type Judgement struct {
	// Verdict is "found no obstacle", "asks a person to look" or "did not complete".
	Verdict string `json:"verdict"`
	Text    string `json:"text,omitempty"`
}

// Gather collects the evidence for the commits after from, up to and including to.
func Gather(ctx context.Context, repo git.Repo, folder store.Folder, from, to string) (*Evidence, error) {
	spec, _, err := folder.Spec()
	if err != nil {
		return nil, err
	}
	journal, err := folder.Journal()
	if err != nil {
		return nil, err
	}
	e := &Evidence{Feature: textutil.OneLine(folder.Name), Branch: textutil.OneLine(folder.Branch()), Tasks: []Task{}, Cost: journal.Spend()}
	e.From, err = resolve(ctx, repo, from)
	if err != nil {
		return nil, err
	}
	e.Commit, err = resolve(ctx, repo, to)
	if err != nil {
		return nil, err
	}
	if spec != nil {
		e.From, err = ancestry.Since(ctx, repo, folder, spec, e.From, e.Commit)
		if err != nil {
			return nil, err
		}
	}
	e.Diff, err = diff(ctx, repo, e.From, e.Commit)
	if err != nil {
		return nil, err
	}
	within, err := e.readCommits(ctx, repo, folder.Name)
	if err != nil {
		return nil, err
	}
	finished, err := folder.Finished(ctx, repo, e.From, e.Commit)
	if err != nil {
		return nil, err
	}
	records := NewRecords(spec, journal)
	for _, landed := range finished {
		task := records.Task(landed.ID, true)
		task.Commit, task.Noop = landed.Commit, landed.Noop
		if task.Title == "" {
			task.Title = textutil.OneLine(landed.Title)
		}
		e.Tasks = append(e.Tasks, task)
	}
	e.Checks = rounds(journal, within, e.SameCode)
	e.Reviews = Reviews(journal, func(commit string) bool { return within[commit] })
	e.Lead = judgement(journal, e.SameCode)
	e.Decisions = Decisions(journal)
	e.Manual = records.Manual(e.Tasks)
	return e, nil
}

func resolve(ctx context.Context, repo git.Repo, rev string) (string, error) {
	commit, err := repo.Resolve(ctx, rev)
	if err == nil && commit == "" {
		err = fmt.Errorf("git has no commit %q; was the feature's branch deleted or rewritten?", rev)
	}
	return commit, err
}

// readCommits notes the commits that are not pawl's, and returns all that the evidence covers.
func (e *Evidence) readCommits(ctx context.Context, repo git.Repo, name string) (map[string]bool, error) {
	commits, err := repo.Log(ctx, e.From+".."+e.Commit)
	within := map[string]bool{e.Commit: true}
	for _, commit := range commits {
		within[commit.SHA] = true
		if commit.Trailer(store.TrailerFeature) != name {
			e.Outside = append(e.Outside, Commit{SHA: commit.SHA, Subject: textutil.OneLine(commit.Subject)})
		}
	}
	for _, commit := range slices.Backward(commits) {
		e.SameCode = append(e.SameCode, commit.SHA)
		if commit.Trailer(store.TrailerFeature) != name ||
			commit.Trailer(store.TrailerTask)+commit.Trailer(store.TrailerUndo) != "" {
			break
		}
	}
	if len(commits) == 0 {
		e.SameCode = []string{e.Commit}
	}
	return within, err
}

func diff(ctx context.Context, repo git.Repo, from, to string) (Diff, error) {
	records, err := repo.Paths(ctx, "diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to, "--")
	d := Diff{Files: []File{}}
	for _, record := range records {
		fields := strings.SplitN(record, "\t", 3)
		if len(fields) < 3 {
			continue
		}
		file := File{Path: textutil.OneLine(fields[2]), Binary: fields[0] == "-"}
		file.Added, _ = strconv.Atoi(fields[0])
		file.Deleted, _ = strconv.Atoi(fields[1])
		d.Files, d.Added, d.Deleted = append(d.Files, file), d.Added+file.Added, d.Deleted+file.Deleted
	}
	return d, err
}

// rounds returns each phase's and the feature's latest checks, and the merge queue's of the tip itself.
func rounds(journal *store.Journal, within map[string]bool, tips []string) []Round {
	all := []Round{}
	for _, record := range journal.Feature().Checks {
		switch record.Occasion {
		case store.OnPhase, store.OnFinal:
		case store.OnLanding, store.OnUndo, store.OnSync:
			if !slices.Contains(tips, record.Commit) {
				continue
			}
		default:
			continue
		}
		if !within[record.Commit] || len(record.Results) == 0 {
			continue
		}
		round := Round{Occasion: record.Occasion, Commit: record.Commit, Checks: Checks(record.Results)}
		if record.Occasion == store.OnPhase {
			round.Phase = textutil.OneLine(record.Phase)
		}
		all = slices.DeleteFunc(all, func(r Round) bool {
			return r.Occasion == round.Occasion && r.Phase == round.Phase
		})
		all = append(all, round)
	}
	return all
}

func judgement(journal *store.Journal, tips []string) *Judgement {
	for _, record := range slices.Backward(journal.Of(store.Lead).Returns) {
		if !slices.Contains(tips, record.Commit) {
			continue
		}
		note := strings.TrimSpace(textutil.Clean(record.Outcome.Report.Note))
		switch record.Outcome.Kind {
		case agent.Done, agent.Noop:
			return &Judgement{Verdict: "found no obstacle", Text: note}
		case agent.Question, agent.Blocked:
			return &Judgement{Verdict: "asks a person to look", Text: note}
		}
		return &Judgement{Verdict: "did not complete", Text: textutil.OneLine(record.Outcome.Detail)}
	}
	return nil
}
