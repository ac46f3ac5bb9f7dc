package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
)

// Reviewers lists the built-in reviewers and the repository's own.
func (l Library) Reviewers() []string {
	names := markdownIn(builtIn, "templates/reviewers")
	if l.Repo != "" {
		names = append(names, markdownIn(os.DirFS(l.folder()), "reviewers")...)
	}
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".md")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reviewer returns what a reviewer looks for. It is plain text, so it may quote any template language.
func (l Library) reviewer(name string) (string, error) {
	file := filepath.Join(l.folder(), "reviewers", name+".md")
	if known := l.Reviewers(); !slices.Contains(known, name) {
		return "", fmt.Errorf("there is no reviewer %q: use one of %s, or say what it looks for in %s",
			name, strings.Join(known, ", "), file)
	}
	text, err := l.source("reviewers/" + name + ".md")
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return "", fmt.Errorf("reviewer %q: %w; say what it looks for in %s", name, err, file)
	}
	return cutter{}.text(text, largePart, file), nil
}

// Validate finds, before anything is spent, what would stop a prompt from being written: a misnamed or broken
// override, or a reviewer that does not exist.
func (l Library) Validate(reviewers []string) error {
	if l.Repo != "" {
		if err := checkNames(os.DirFS(l.folder()), l.folder()); err != nil {
			return err
		}
	}
	for _, name := range reviewers {
		if _, err := l.reviewer(name); err != nil {
			return err
		}
	}
	// A template is only checked where it runs, so try it with every optional part, and with none.
	return cmp.Or(l.tryFull(), l.tryBare())
}

func checkNames(overrides fs.FS, folder string) error {
	known := markdownIn(builtIn, "templates")
	for _, name := range markdownIn(overrides, ".") {
		if !slices.Contains(known, name) && !strings.EqualFold(name, "README.md") && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("%s overrides nothing: name it one of %s, or move it to reviewers/ to define a reviewer",
				filepath.Join(folder, name), strings.Join(known, ", "))
		}
	}
	return nil
}

func failed(_ string, err error) error { return err }

func (l Library) tryBare() error {
	task := plan.Task{ID: "T1", Title: "text", Body: "text"}
	return cmp.Or(
		failed(l.Implement(Implement{Task: task})),
		failed(l.Research(Research{Tasks: []string{"text"}})),
		failed(l.Review(Review{Reviewer: "code", Diff: "text"})),
		failed(l.Lead(Lead{Trigger: "gate", Matter: "text"})),
		failed(l.Judge(Judge{Diff: "text"})),
		failed(l.Plan(Plan{Idea: Idea{Text: "text"}})),
		failed(l.Operator(Operator{Message: "text"})),
	)
}

func (l Library) tryFull() error {
	const text = "text"
	list, documents := []string{text}, []Document{{Path: text, Text: text}}
	shared := Shared{
		Feature: text, Branch: text, PlanTitle: text, PlanPath: text, Overview: text, Instructions: documents,
		Context: documents, Pointers: list, Research: text, Learnings: list, Notes: list, Advice: list,
	}
	task := plan.Task{
		ID: "T1", Title: text, Body: text, Files: list, Checks: list, Concern: text, Guidance: text, Pointers: list,
		TestFirst: true, Notes: text, Source: text, Line: 1, DependsOn: list,
		Criteria: []plan.Criterion{{Text: text, Done: true, Command: text}, {Text: text, Manual: true, Browser: true}},
	}
	handoff := plan.Handoff{
		Task: "T1", Files: list, Done: text, Remaining: text, Decisions: list, DeadEnds: list, LastCommit: text,
		DiffStat: text,
	}
	lead := func(trigger string) error {
		return failed(l.Lead(Lead{Shared: shared, Trigger: trigger, Task: &task, Matter: text, Memory: list}))
	}
	return cmp.Or(
		failed(l.Implement(Implement{
			Shared: shared, Task: task, Phase: text, Iteration: 2, Attempt: 2, Attempts: 3, Checks: list,
			Protected: list, Earlier: list, LastNote: text, Failure: &Failure{text, text, text}, Recovery: text,
			Handoff: &handoff, Conflicts: list, Held: list, Edits: true, EditOnly: true, PhaseChecks: list, FinalChecks: list,
			Hooks: list, Judged: true, Outline: list, Extra: true, Findings: list, ListsFiles: true, CommitTypes: list,
			Afresh: true, Untold: true, Undone: true, UndoneNote: text,
			Criteria: list, Decisions: list, DeadEnds: list, Tried: []Try{{text, text, text}}, Proof: text, Doubted: true,
		})),
		failed(l.Research(Research{Shared: shared, Tasks: list})),
		failed(l.Review(Review{
			Shared: shared, Reviewer: "code", From: text, To: text, DiffStat: text, DiffPath: text, Diff: text,
			Tasks: []plan.Task{task}, Earlier: list, Replies: list,
		})),
		lead("question"), lead("failure"), lead("gate"),
		failed(l.Operator(Operator{Shared: shared, Status: text, Tasks: list, Findings: list, History: []Exchange{{text, text, text}}, From: text, Message: text})),
	)
}
