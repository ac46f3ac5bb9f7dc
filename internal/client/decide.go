package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// Command names what a person decides, as the pawl command does.
type Command string

// The commands of a Decision.
const (
	Approve Command = "approve"
	Reject  Command = "reject"
	Answer  Command = "answer"
	Say     Command = "say"
	Retry   Command = "retry"
	Skip    Command = "skip"
	Confirm Command = "confirm"
	Pause   Command = "pause"
	Resume  Command = "resume"
	Add     Command = "add"
	Undo    Command = "undo"
	Sync    Command = "sync"
	Merge   Command = "merge"
)

// Decision is a command as a person gives it in a view, with its texts as they were typed.
type Decision struct {
	Command Command `json:"command"`
	Task    string  `json:"task,omitempty"`
	// Commit and Question are what was on the screen: Approve, Reject and Merge hold only for that commit, and Answer
	// only for the question with that QuestionID.
	Commit   string `json:"commit,omitempty"`
	Question string `json:"question,omitempty"`
	// Text is a note, an answer, what to change or to add, or the message of a squash. For Resume it is a new budget.
	Text string `json:"text,omitempty"`
	// Comments follow the Text of Reject and Add.
	Comments []Comment `json:"comments,omitempty"`
	// Now, Fresh and Squash are the flags of say, retry and merge.
	Now    bool `json:"now,omitempty"`
	Fresh  bool `json:"fresh,omitempty"`
	Squash bool `json:"squash,omitempty"`
}

// Comment is about one line of a file, as that is at a commit.
type Comment struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Commit string `json:"commit"`
	// Removed says that the change took the line away, so Commit is the one before the change.
	Removed bool   `json:"removed,omitempty"`
	Text    string `json:"text"`
}

// Decide sends a decision, and returns the feature's reply. Its error is fit to show.
func (f *Feature) Decide(ctx context.Context, d Decision) (workflows.Reply, error) {
	reply, err := f.decide(ctx, d)
	if err != nil {
		err = workflowError{f.masked(err.Error()), err}
	}
	return reply, err
}

func (f *Feature) decide(ctx context.Context, d Decision) (workflows.Reply, error) {
	text, err := d.checkedText()
	if err != nil {
		return workflows.Reply{}, err
	}
	if f.env == nil && !isOpen(f.Claim) {
		return workflows.Reply{}, fmt.Errorf("%s has ended, and pawl no longer has the environment for its checks and agents; "+
			"run `pawl web` in %s, and try again", f.Claim.Name, f.Claim.Repo)
	}
	note, order := workflows.Note{Task: d.Task, Text: text, Now: d.Now}, workflows.Order{Task: d.Task, Text: text, Fresh: d.Fresh}
	switch d.Command {
	case Approve:
		return f.Approve(ctx, d.Commit)
	case Reject:
		return f.Reject(ctx, d.Commit, text)
	case Answer:
		return f.answer(ctx, d.Question, note)
	case Say:
		return f.Note(ctx, workflows.Say, note)
	case Retry:
		return f.Order(ctx, workflows.Retry, order)
	case Skip:
		return f.Order(ctx, workflows.Skip, workflows.Order{Task: d.Task})
	case Confirm:
		return f.Order(ctx, workflows.Confirm, order)
	case Undo:
		return f.Order(ctx, workflows.Undo, order)
	case Pause:
		return f.Pause(ctx)
	case Resume:
		return f.resumeWith(ctx, strings.TrimSpace(text))
	case Add:
		return f.Add(ctx, text)
	case Sync:
		return f.Sync(ctx)
	case Merge:
		return f.mergeAt(ctx, d.Commit, d.Squash, text)
	}
	return workflows.Reply{}, Invalidf("there is no command %q", textutil.Line(string(d.Command), 40))
}

// checkedText returns the text with its comments, unless the decision lacks something or says too much.
func (d Decision) checkedText() (string, error) {
	if (d.Command == Approve || d.Command == Merge) && d.Commit == "" {
		return "", Invalidf("%s needs the commit that it is for", d.Command)
	}
	if len(d.Comments) > 0 && d.Command != Reject && d.Command != Add {
		return "", Invalidf("comments go with reject or add")
	}
	text := withComments(d.Text, d.Comments)
	switch d.Command {
	case Reject, Answer, Say, Add:
		if strings.TrimSpace(text) == "" {
			return "", Invalidf("the text is empty; write what you want to say first")
		}
	}
	return text, Invalid(textutil.CheckSize(text, "the text"))
}

// withComments quotes no code: that is an agent's text, and the owner's words give leave to change what they name.
func withComments(text string, comments []Comment) string {
	var list strings.Builder
	n := 0
	for _, c := range comments {
		said := strings.TrimSpace(c.Text)
		if said == "" {
			continue
		}
		where := "at"
		if c.Removed {
			where = "a line that was removed, at"
		}
		n++
		fmt.Fprintf(&list, "\n\n%s:%d (%s commit %.12s):\n%s", textutil.OneLine(c.File), c.Line, where, textutil.OneLine(c.Commit), said)
	}
	if n > 0 && strings.TrimSpace(text) == "" {
		text = "Act on " + evidence.Count(n, "comment") + " on the code"
	}
	return text + list.String()
}

// QuestionID tells a question from the next that its task asks.
func QuestionID(q workflows.QuestionStatus) string { return textutil.Digest(q.Task, q.Text) }

func (f *Feature) answer(ctx context.Context, question string, note workflows.Note) (workflows.Reply, error) {
	status, err := f.Status(ctx)
	if err != nil {
		return workflows.Reply{}, err
	}
	for _, q := range status.Questions {
		if q.Task == note.Task && question != "" && QuestionID(q) != question {
			return workflows.Reply{}, fmt.Errorf("that question has been answered, and %s now asks another; read it first", q.Task)
		}
	}
	return f.Note(ctx, workflows.Answer, note)
}

func (f *Feature) resumeWith(ctx context.Context, typed string) (workflows.Reply, error) {
	if typed == "" {
		return f.Resume(ctx, nil)
	}
	status, err := f.Status(ctx)
	if err != nil {
		return workflows.Reply{}, err
	}
	budget, err := parseBudget(typed, status.Spend.USD)
	if err != nil {
		return workflows.Reply{}, Invalid(err)
	}
	return f.Resume(ctx, &budget)
}

// ParseDollars reads a budget as a person types it.
func ParseDollars(text string) (float64, error) {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err == nil && !(amount > 0 && amount <= 1e9) {
		err = strconv.ErrRange
	}
	return amount, err
}

func parseBudget(text string, spent float64) (float64, error) {
	budget, err := ParseDollars(text)
	if err != nil {
		return 0, errors.New("a budget is a number of dollars, such as 80 or 12.50")
	}
	if cost.Reached(spent, budget) {
		return 0, fmt.Errorf("the budget is a total, so it must be more than the %s already spent", evidence.Dollars(spent))
	}
	return budget, nil
}

func (f *Feature) mergeAt(ctx context.Context, commit string, squash bool, message string) (workflows.Reply, error) {
	branch, err := f.CompareBranch(ctx)
	if err != nil {
		return workflows.Reply{}, err
	}
	if branch.To != commit {
		return workflows.Reply{}, fmt.Errorf("%s has moved to %.10s since you looked at %.10s; read it again first",
			f.Claim.Branch(), branch.To, commit)
	}
	message, err = SquashMessage(message)
	if err == nil && message != "" && !squash {
		err = Invalidf("a message is for a squashed commit; choose to squash, or leave it empty")
	}
	if err != nil {
		return workflows.Reply{}, err
	}
	merged, err := f.Merge(ctx, squash, message)
	if err != nil {
		return workflows.Reply{}, err
	}
	status, _ := f.Status(ctx) // it only adds to the reply
	return workflows.Reply{Text: f.DescribeMerge(merged, status), Commit: merged.Commit}, nil
}
