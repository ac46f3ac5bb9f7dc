package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// The values of the setting `gate`.
const (
	GateNone  = "none"
	GatePhase = "phase"
	GateFinal = "final"
)

// Phase is a part of the plan that ends with checks, and perhaps with reviews and a gate.
type Phase struct {
	Name   string   `json:"name"`
	Review []string `json:"review,omitempty"`
	// Due says that work has landed in the phase since it was last closed.
	Due bool `json:"due,omitempty"`
	// Rounds counts its extra tasks since then, by source.
	Rounds map[Source]int `json:"rounds,omitempty"`
	// Findings is the signature of the high findings that the last of them was for.
	Findings string `json:"findings,omitempty"`
}

// Closing is the end of a phase, of the feature, or of both at once.
type Closing struct {
	Phase string `json:"phase,omitempty"`
	Final bool   `json:"final,omitempty"`
}

// Checks names the closing's checks for a sentence.
func (c Closing) Checks() string {
	if c.Final {
		return "the final checks"
	}
	return "the checks of " + c.Phase
}

func (g *GateStatus) closing() Closing { return Closing{Phase: g.Phase, Final: g.Final} }

// Passed says which closing's checks were green, and on what.
type Passed struct {
	Closing
	Commit string `json:"commit,omitempty"`
	Checks string `json:"checks,omitempty"`
}

// Inspection is what a closing's checks made of the branch.
type Inspection struct {
	Commit string `json:"commit"`
	// Rewritten are the finished tasks whose commits are now others, or with no Commit are gone.
	Rewritten []Work `json:"rewritten,omitempty"`
	// Failure says which check is red, if any.
	Failure string `json:"failure,omitempty"`
	// Proofs are those that these checks have changed.
	Proofs []TaskProof `json:"proofs,omitempty"`
}

// Reviews are those of one commit that have ended.
type Reviews struct {
	Commit string   `json:"commit,omitempty"`
	Ended  []Review `json:"ended,omitempty"`
}

// Review is one reviewer's verdict.
type Review struct {
	Reviewer string `json:"reviewer"`
	// High counts the high findings, and Signature is the same for the same ones.
	High      int    `json:"high,omitempty"`
	Signature string `json:"signature,omitempty"`
	// Failed says that the reviewer never reported.
	Failed bool `json:"failed,omitempty"`
}

func (r Review) verdict() string {
	switch {
	case r.Failed:
		return "The " + r.Reviewer + " review did not complete"
	case r.High == 1:
		return "The " + r.Reviewer + " review has 1 high finding"
	}
	return fmt.Sprintf("The %s review has %d high findings", r.Reviewer, r.High)
}

// isDue reports whether nothing stands before this closing: no verdict or gate outlives that.
func (s *State) isDue(c Closing) bool {
	plan := s.schedule()
	return plan.closing != nil && *plan.closing == c && len(plan.ready) == 0 && len(s.Queue) == 0 && !s.some((*Task).working)
}

// ChecksPassed reports whether the closing's checks are green on the tip.
func (s *State) ChecksPassed(c Closing) bool { return s.Passed == Passed{c, s.Head, s.Policy.Checks} }

// Inspected takes in the result of a closing's checks. A red one becomes an extra task.
func (s *State) Inspected(c Closing, found Inspection) {
	defer s.tidy()
	s.Moved(found.Commit)
	for _, proved := range found.Proofs {
		if t := s.Task(proved.Task); t != nil {
			t.Proof = proved.Proof
		}
	}
	gone := s.rewritten(found.Rewritten) // if so, no check ran
	switch {
	case gone || s.MustAbandon():
	case found.Failure == "":
		s.Passed = Passed{c, s.Head, s.Policy.Checks}
	default:
		s.AddTask(c, Extra{Source: FromChecks, Title: "Make " + c.Checks() + " pass",
			GiveUp: fmt.Sprintf("%s are still red after %d rounds of rework: %s", c.Checks(), MaxRounds, found.Failure)})
	}
}

func (s *State) gateIsSet(c Closing) bool {
	return s.Policy.Gate == GatePhase || s.Policy.Gate == GateFinal && c.Final
}

// reviewers returns all who have a say in a closing.
func (s *State) reviewers(c Closing) []string {
	if s.Head == s.Approved || !s.gateIsSet(c) && !c.Final {
		return nil
	}
	var names []string
	for _, p := range s.Phases {
		if p.Name == c.Phase || s.Policy.Gate != GatePhase || c.Phase == "" {
			names = append(names, p.Review...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reviews returns the verdicts on the tip that count for a closing.
func (s *State) reviews(c Closing) []Review {
	var reviews []Review
	for _, name := range s.reviewers(c) {
		i := slices.IndexFunc(s.Reviews.Ended, func(r Review) bool { return r.Reviewer == name })
		if i >= 0 && s.Reviews.Commit == s.Head {
			reviews = append(reviews, s.Reviews.Ended[i])
		}
	}
	return reviews
}

// Reviewers returns those who have yet to review the tip.
func (s *State) Reviewers(c Closing) []string {
	ended := s.reviews(c)
	return slices.DeleteFunc(s.reviewers(c), func(name string) bool {
		return slices.ContainsFunc(ended, func(r Review) bool { return r.Reviewer == name })
	})
}

// Reviewed takes in a verdict on a commit.
func (s *State) Reviewed(commit string, r Review, note string) {
	if s.Reviews.Commit != commit {
		s.Reviews = Reviews{Commit: commit}
	}
	s.Reviews.Ended = append(s.Reviews.Ended, r)
	kind := "review.done"
	if r.Failed {
		kind = "warning"
	}
	s.Log(kind, "", strings.TrimSuffix(r.verdict()+": "+textutil.Line(note, 300), ": "))
}

// gated reports whether a person decides on a closing: they asked to, or its reviews are not clean.
func (s *State) gated(c Closing) bool {
	return s.Head != s.Approved && s.gateIsSet(c) ||
		slices.ContainsFunc(s.reviews(c), func(r Review) bool { return r.Failed || r.High > 0 })
}

// Conclude ends a closing whose checks have passed and whose reviews are all in. High findings become an extra task
// while that gets anywhere. It reports whether a gate has to open; if not, the phase is closed or has more work.
func (s *State) Conclude(c Closing) (gate bool) {
	if s.MustAbandon() || !s.ChecksPassed(c) || len(s.Reviewers(c)) > 0 {
		return false
	}
	high, signatures := 0, []string{}
	for _, r := range s.reviews(c) {
		high, signatures = high+r.High, append(signatures, r.Signature)
	}
	p, findings, last := s.Phases[s.phaseOf(c)], textutil.Digest(signatures...), s.Task(ExtraID(s.Extras))
	disputed := p.Rounds[FromFindings] > 0 && last != nil && last.State != TaskDone
	switch {
	case high > 0 && p.Rounds[FromFindings] < MaxRounds && findings != p.Findings && !disputed:
		p.Findings = findings
		s.AddTask(c, Extra{Source: FromFindings, Title: "Fix what the reviewers found"})
	case s.gated(c):
		return true
	default:
		s.pass(c, "")
	}
	return false
}

// OpenGate asks a person to decide on the tip, unless that is no longer the question.
func (s *State) OpenGate(c Closing, leadSays string) {
	if s.MustAbandon() || !s.gated(c) || len(s.Reviewers(c)) > 0 {
		return
	}
	s.Gate = &GateStatus{ID: "gate-" + strconv.Itoa(s.NextSerial()), Commit: s.Head, Phase: c.Phase, From: s.Approved,
		Final: c.Final}
	text := fmt.Sprintf("%s: %s waits for your decision on %.10s, and no check is red.", s.Name, s.Gate.Name(), s.Head)
	for _, r := range s.reviews(c) {
		text += " " + r.verdict() + "."
	}
	if doubted := s.ids(func(t *Task) bool { return t.finished() && t.Proof.Level == ToReview }); len(doubted) > 0 {
		text += " Read first: " + Listed(doubted) + "."
	}
	if leadSays != "" {
		text += " The lead says: " + textutil.Line(leadSays, 600)
	}
	s.Alert("gate.opened", "", text+" `pawl review` shows the evidence.")
}

// GateFor returns the id of the open gate, if an approval that names this commit, or none, fits it.
func (s *State) GateFor(commit string) (string, error) {
	if s.Gate == nil {
		return "", Decline("no gate is open")
	}
	if named := strings.ToLower(commit); named != "" && (len(named) < 7 || !strings.HasPrefix(s.Gate.Commit, named)) {
		return "", Decline("the gate is for %s, not %s; `pawl review` shows it", s.Gate.Commit, commit)
	}
	return s.Gate.ID, nil
}

// Approve passes the gate with this id, given where the branch really is.
func (s *State) Approve(gateID, tip string) (string, error) {
	gate := s.Gate
	if gate == nil || gate.ID != gateID {
		return "", Decline("the gate has just been decided, or has changed")
	}
	if tip != gate.Commit {
		s.Moved(tip)
		return "", Decline("%s has moved to %.10s since the gate opened at %.10s; it is being checked, and the gate "+
			"will open again", s.Branch, tip, gate.Commit)
	}
	s.Gate = nil
	s.Log("gate.approved", "", fmt.Sprintf("%s, at %.10s", cmp.Or(gate.Phase, s.Name), tip))
	s.pass(gate.closing(), "approved")
	return fmt.Sprintf("Approved %.10s.%s", tip, s.stillPaused()), nil
}

// SentBack comes before the words of a rejection, in the text of its task.
const SentBack = "A person reviewed the work so far and sent it back. Do what they ask:\n\n"

// Reject closes the gate and adds a task for what the person asks. Once that has landed, the phase is closed again.
func (s *State) Reject(text string) (string, error) {
	if s.Gate == nil {
		return "", Decline("no gate is open; `pawl add TEXT` asks for a change at any time")
	}
	if err := checkText(text, "a rejection"); err != nil {
		return "", err
	}
	s.Log("gate.rejected", "", textutil.Line(text, 300))
	t := s.AddTask(s.Gate.closing(), Extra{Source: FromPerson, Title: "Rework after review: " + textutil.Line(textutil.FirstLine(text), 80),
		Text: SentBack + text})
	return "Rejected. " + t.ID + " will do the rework, and then the gate opens again." + s.stillPaused(), nil
}

// pass closes a phase. how is "approved" where a person did.
func (s *State) pass(c Closing, how string) {
	if c.Final {
		s.Finished, how = true, cmp.Or(how, "ended")
	}
	if i := s.phase(c.Phase); i >= 0 {
		*s.Phases[i] = Phase{Name: c.Phase, Review: s.Phases[i].Review}
		s.Log("phase.done", "", c.Phase)
	}
	if how != "" {
		s.Approved = s.Head
	}
	s.recordClosed(c, how)
	s.openQuestions()
}

func (s *State) recordClosed(c Closing, how string) {
	if c.Final {
		c.Phase = ""
	}
	s.decide(Decision{Kind: Closed, Closed: &ClosedPhase{Phase: c.Phase, Commit: s.Head, How: how, Checks: s.Policy.Checks}})
}
