package workspace

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/proof"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Claim is green work that is to be proven.
type Claim struct {
	// Trial is that which it has passed, and From the commit before it.
	Trial Trial
	From  string
	// Jobs is the folder for the experiments.
	Jobs  string
	Tasks []string
	// SentBack says that doubts have gone to an agent once.
	SentBack bool
}

// Objection is why work goes back to an agent.
type Objection struct {
	Text, Excerpt, Log string
	// Doubt says that the work may be honest, and lands for review if it stays as it is.
	Doubt bool
}

// mostFlags and longestFlag bound what a task's status says.
const mostFlags, longestFlag = 6, 500

// Prove weighs green work in the worktree that has it.
func (f *Feature) Prove(ctx context.Context, tree *worktree.Tree, c Claim) (flow.Proof, *Objection, error) {
	verdict := flow.Proof{Level: flow.Checked}
	if !f.Spec.Settings.Proves() {
		return verdict, nil, nil
	}
	l := &lab{f: f, tree: tree, trial: c.Trial, from: c.From}
	changes, digest, err := l.changes(ctx)
	if err != nil {
		return verdict, nil, err
	}
	l.dir = filepath.Join(c.Jobs, digest)
	work := proof.Work{Changes: changes, Checks: c.Trial.Checks}
	var explained []agent.ChangedTest
	for _, id := range c.Tasks {
		task, h := f.Task(id), f.Journal.Of(id)
		if h.Extra != nil && !h.Extra.InOwnersWords() { // a check's output is no leave to change what it names
			task.Body = ""
		}
		work.Titles, work.Planned = append(work.Titles, task.Title), append(work.Planned, task.Checks...)
		work.Text += strings.Join(append([]string{task.Title, task.Body}, task.Files...), "\n") + "\n"
		for _, returned := range h.Returns {
			if returned.Seq > h.Decision.Seq || h.Done() {
				explained = append(explained, returned.Outcome.Report.ChangedTests...)
			}
		}
	}
	for _, one := range work.Checks {
		run, found := f.runOf(one, c.Trial.Commit)
		if !found { // proof was turned on since it ran
			return verdict, nil, nil
		}
		work.Runs = append(work.Runs, run)
	}
	outcome, err := proof.Prove(ctx, l, work)
	if err == nil && l.used {
		_, err = tree.Tidy(ctx, c.Trial.Commit)
	}
	if err != nil {
		return verdict, nil, err
	}
	for _, command := range outcome.Silent {
		f.Tell("silent/"+textutil.Digest(command), "warning", "", "`"+textutil.Line(command, 160)+"` does not say which tests it runs, so pawl "+
			"cannot tell if one is dropped. Have it show its runner's summary, or write JUnit XML.")
	}
	verdict, objection := weigh(outcome, work.Text, explained, f.Spec.Settings.Proof == config.ProofStrict, c.SentBack)
	return f.Flag(flow.Proof{Level: verdict.Level}, verdict.Flags...), objection, nil
}

// weigh decides what follows from an outcome, given the tasks' text and what their agents said of the tests.
func weigh(o proof.Outcome, text string, explained []agent.ChangedTest, strict, sentBack bool) (flow.Proof, *Objection) {
	if len(o.Faults) > 0 {
		return flow.Proof{}, &Objection{Text: o.Faults[0].Text, Excerpt: o.Faults[0].Excerpt, Log: o.Faults[0].Log}
	}
	if len(o.Doubts) == 0 && o.Proven {
		return flow.Proof{Level: flow.Proven}, nil
	} else if len(o.Doubts) == 0 {
		return flow.Proof{Level: flow.Checked}, nil
	}
	var flags []string
	named := true
	for _, doubt := range o.Doubts {
		flags, named = append(flags, doubt.Text), named && slices.ContainsFunc(doubt.Names, func(name string) bool { return namesTest(text, name) })
	}
	if strict && (!named || len(explained) == 0) || len(explained) == 0 && !sentBack {
		return flow.Proof{}, &Objection{Text: strings.Join(flags, ". Also, "), Excerpt: o.Doubts[0].Excerpt, Log: o.Doubts[0].Log, Doubt: !strict}
	}
	for _, test := range explained {
		flags = append(flags, "the agent says of "+test.Name+": "+test.Why)
	}
	return flow.Proof{Level: flow.ToReview, Flags: flags}, nil
}

// testWord matches a test's own name among the words that its runner puts around it.
var testWord = regexp.MustCompile(`\b(test_?|Test)[A-Z_a-z]\w{2,}`)

func namesTest(text, name string) bool {
	parts := strings.Split(name, " > ")
	return hasPath(text, name) || hasPath(text, filepath.Base(name)) || len(parts) > 1 && strings.Contains(text, parts[len(parts)-1]) ||
		slices.ContainsFunc(testWord.FindAllString(name, -1), func(word string) bool { return hasPath(text, word) })
}

// Flag adds sentences to a verdict, each once and fit for history.
func (f *Feature) Flag(verdict flow.Proof, flags ...string) flow.Proof {
	for _, flag := range flags {
		if flag = textutil.Line(f.Mask(flag), longestFlag); flag != "" && len(verdict.Flags) < mostFlags && !slices.Contains(verdict.Flags, flag) {
			verdict.Flags = append(slices.Clip(verdict.Flags), flag)
		}
	}
	return verdict
}

// ProofOf returns the verdict on a task's latest commit.
func (f *Feature) ProofOf(task string) flow.Proof {
	if proved := f.Journal.Of(task).Proved; proved != nil {
		return proved.Proof
	}
	return flow.Proof{}
}

// Repeat records that a trial's results hold for another commit of the same code.
func (f *Feature) Repeat(checked *store.Checked, checks []check.Check, id, commit string, iteration int) error {
	for _, c := range checks {
		if run, found := f.runOf(c, checked.Commit); found {
			f.keepRun(c, commit, run)
		}
	}
	again := *checked
	again.Header, again.Commit, again.Iteration = store.Header{ID: id, Task: checked.Task}, commit, iteration
	return f.Record(&again)
}

// ProofCheck stands for proof among the checks of a phase's end.
const ProofCheck = "proof"

// DoubtedAt reports whether proof has sent a phase back at this commit.
func (f *Feature) DoubtedAt(commit string) bool {
	return slices.ContainsFunc(f.Journal.Feature().Checks, func(checked *store.Checked) bool {
		return checked.Commit == commit && len(checked.Results) == 1 && checked.Results[0].Check.Run == ProofCheck
	})
}
