// Package prompt turns what pawl knows into the text that an agent is sent, through templates that a repository can
// override.
package prompt

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// Shared is what every role is told about the feature.
type Shared struct {
	Feature   string
	Branch    string
	PlanTitle string
	// PlanPath is optional. It says where the rest of an overview that had to be cut can be read.
	PlanPath string
	Overview string
	// Instructions are AGENTS.md or CLAUDE.md; Context, the plan's context files.
	Instructions []Document
	Context      []Document
	// Pointers are files and folders that are only pointed out.
	Pointers []string
	Research string
	// Sandbox is "files" or "strict", or "" with none.
	Sandbox string
	// These are oldest first. Notes are the owner's, and Advice is the lead's and agents'. Each names its author.
	Learnings, Notes, Advice []string
}

func (s Shared) said() []string { return slices.Concat(s.Notes, s.Advice) }

// Implement asks for one iteration on one task.
type Implement struct {
	Shared
	Task  plan.Task
	Phase string
	// Iteration counts launches; Attempt, of at most Attempts, counts those that can fail.
	Iteration int
	Attempt   int
	Attempts  int
	Checks    []string
	// PhaseChecks run only at the phase's end, and FinalChecks at the plan's.
	PhaseChecks, FinalChecks []string
	// Hooks names the git hooks that may refuse the work. Judged says that a judge will read it.
	Hooks     []string
	Judged    bool
	Protected []string
	// Outline has a line for each phase and task of the plan.
	Outline []string
	// Extra says that the task is not from the plan, and Findings are the reviewers' open ones, for a rejection.
	Extra    bool
	Findings []string
	// ListsFiles says that the commit tells what changed in each file.
	ListsFiles bool
	// CommitTypes are those to choose from, if commits are conventional.
	CommitTypes []string
	// Undone says that the task's commit was taken off the branch, and UndoneNote is what its agents had said.
	Undone     bool
	UndoneNote string
	// Afresh says that earlier work was set aside, and Untold that some of the edits are in no note.
	Afresh, Untold bool
	// Criteria, Decisions and DeadEnds are what the task's earlier agents reported. Tried are the failures before the last.
	Criteria, Decisions, DeadEnds []string
	Tried                         []Try
	// Earlier lists the latest finished tasks, oldest first, as "id title: note".
	Earlier  []string
	LastNote string
	Failure  *Failure
	// Recovery is what a predecessor had done before it died.
	Recovery string
	Handoff  *plan.Handoff
	// Conflicts are the files that hold conflict markers.
	Conflicts []string
	// Held are the tasks whose failing tests this one builds on.
	Held []string
	// Edits says that earlier edits are in the worktree.
	Edits bool
	// Proof is "on" or "strict" if green work is proven too. Doubted says that Failure is a doubt of that.
	Proof   string
	Doubted bool
	// EditOnly says that the agent has no shell.
	EditOnly bool
}

// Failure is why the last attempt failed.
type Failure struct {
	Summary string
	// Excerpt is the end of the output, and Log the path of all of it.
	Excerpt string
	Log     string
}

// Try is an attempt that failed, with its agent's note and the end of the output.
type Try struct{ Summary, Note, Excerpt string }

// Research asks for a study of the code before any task starts.
type Research struct {
	Shared
	Tasks []string
}

// Review asks one reviewer to judge the commits after From, up to To.
type Review struct {
	Shared
	Reviewer string
	From     string
	To       string
	DiffStat string
	DiffPath string
	Diff     string
	Tasks    []plan.Task
	// Earlier holds the last round's findings, and Replies the notes of the rework since.
	Earlier, Replies []string
}

// Lead puts one matter to the lead.
type Lead struct {
	Shared
	// Trigger is question, failure or gate.
	Trigger string
	Task    *plan.Task
	Matter  string
	// Memory holds the lead's notes from earlier triggers, oldest first.
	Memory []string
}

// Operator puts one message of the user's to the operator.
type Operator struct {
	Shared
	// Status is the text of `pawl status`. Tasks has a line for each that an agent has worked on.
	Status          string
	Tasks, Findings []string
	History         []Exchange
	// From says which agent has sent the message, if the owner has not.
	From    string
	Message string
}

// Exchange is an earlier message and the operator's reply to it.
type Exchange struct {
	Message string
	Reply   string
	From    string
}

// Library renders prompts. Templates in Repo/.pawl/prompts override the built-in ones, and
// Repo/.pawl/prompts/reviewers/<name>.md defines a reviewer.
type Library struct {
	Repo string
	// Spill is an optional folder. It receives the whole of any text that had to be cut and has no file of its own.
	Spill string
}

// Implement renders an implementer's prompt.
func (l Library) Implement(in Implement) (string, error) {
	c := l.cutter()
	if in.PlanPath == "" {
		in.PlanPath = in.Task.Source
	}
	in.Shared = c.shared(in.Shared)
	in.Task = c.task(in.Task, largePart)
	in.Phase = c.text(in.Phase, linePart, "")
	in.Checks = c.first(in.Checks, mediumPart, "")
	in.PhaseChecks = c.first(in.PhaseChecks, mediumPart, "")
	in.FinalChecks = c.first(in.FinalChecks, mediumPart, "")
	in.Outline = c.first(in.Outline, largePart, in.PlanPath)
	in.Findings = c.first(in.Findings, mediumPart, "")
	in.UndoneNote = c.text(in.UndoneNote, smallPart, "")
	in.Criteria = c.first(in.Criteria, mediumPart, "")
	in.Decisions = c.latest(in.Decisions, smallPart)
	in.DeadEnds = c.latest(in.DeadEnds, smallPart)
	in.Tried = c.tries(in.Tried)
	in.Protected = c.first(in.Protected, smallPart, "")
	in.Earlier = c.latest(in.Earlier, mediumPart)
	in.LastNote = c.text(in.LastNote, mediumPart, "")
	in.Failure = c.failure(in.Failure)
	in.Recovery = c.text(textutil.Clean(in.Recovery), mediumPart, "")
	in.Handoff = c.handoff(in.Handoff)
	in.Conflicts = c.first(in.Conflicts, smallPart, "")
	in.Held = c.first(in.Held, smallPart, "")
	return render(l, "implement.md", in, in.said())
}

// Research renders the researcher's prompt.
func (l Library) Research(in Research) (string, error) {
	c := l.cutter()
	in.Shared = c.shared(in.Shared)
	in.Tasks = c.first(in.Tasks, largePart, in.PlanPath)
	return render(l, "research.md", in, in.said())
}

// reviewPage is a Review with the text that defines its reviewer.
type reviewPage struct {
	Review
	Brief string
	// MoreTasks counts the tasks left out of Tasks.
	MoreTasks int
}

// Review renders a reviewer's prompt.
func (l Library) Review(in Review) (string, error) {
	brief, err := l.reviewer(in.Reviewer)
	if err != nil {
		return "", err
	}
	c := l.cutter()
	in.Shared = c.shared(in.Shared)
	in.DiffStat = c.text(in.DiffStat, mediumPart, in.DiffPath)
	in.Diff = c.text(in.Diff, diffPart, in.DiffPath)
	in.Earlier = c.first(in.Earlier, mediumPart, "")
	in.Replies = c.latest(in.Replies, mediumPart)
	total := len(in.Tasks)
	in.Tasks = c.tasks(in.Tasks)
	return render(l, "review.md", reviewPage{in, brief, total - len(in.Tasks)}, in.said())
}

// Lead renders the lead's prompt.
func (l Library) Lead(in Lead) (string, error) {
	c := l.cutter()
	in.Shared = c.shared(in.Shared)
	if in.Task != nil {
		in.Task = new(c.task(*in.Task, largePart))
	}
	in.Matter = c.text(textutil.Clean(in.Matter), largePart, "")
	in.Memory = c.latest(in.Memory, mediumPart)
	return render(l, "lead.md", in, in.said())
}

// Operator renders the operator's prompt. The message is a person's, so it is never cut.
func (l Library) Operator(in Operator) (string, error) {
	c := l.cutter()
	in.Shared = c.shared(in.Shared)
	in.Status = c.text(in.Status, largePart, "")
	in.Tasks = c.latest(in.Tasks, largePart)
	in.Findings = c.first(in.Findings, mediumPart, "")
	if in.From != "" {
		in.Message = Quote(in.Message)
	}
	in.History = c.history(in.History)
	return render(l, "operator.md", in, append(in.said(), in.Message))
}

// Judge is the data of judge.md.
type Judge struct {
	Shared
	Task           plan.Task
	Diff, DiffPath string
}

// Judge asks whether a green task meets its criteria.
func (l Library) Judge(in Judge) (string, error) {
	c := l.cutter()
	in.Shared, in.Diff, in.Task = c.shared(in.Shared), c.text(in.Diff, diffPart, in.DiffPath), c.task(in.Task, largePart)
	return render(l, "judge.md", in, in.said())
}

// Idea is what a planner is to plan.
type Idea struct {
	// Text is the owner's, perhaps from a File, or else a stranger's, from the Issue with this address.
	Text, File, Issue string
	// Answers are the owner's replies to the planner's questions, and Checks the project's own.
	Answers []Exchange
	Checks  []string
}

// Plan is the data of plan.md. Refusal says why the last try, which wrote Draft, could not be used.
type Plan struct {
	Shared
	Idea
	Refusal, Draft string
}

// Plan asks for a plan. The idea is never cut.
func (l Library) Plan(in Plan) (string, error) {
	c := l.cutter()
	in.Shared, in.Checks = c.shared(in.Shared), c.first(in.Checks, mediumPart, "")
	in.Refusal, in.Draft = c.text(in.Refusal, smallPart, ""), c.text(in.Draft, notesPart, "")
	return render(l, "plan.md", in, []string{strings.TrimSpace(in.Text)})
}
