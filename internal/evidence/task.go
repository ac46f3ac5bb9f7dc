package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Task is what is known of one task's work.
type Task struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Phase  string `json:"phase,omitempty"`
	Commit string `json:"commit,omitempty"`
	Noop   bool   `json:"noop,omitempty"`
	// Note is the agent's own account.
	Note  string   `json:"note,omitempty"`
	Files []string `json:"files,omitempty"`
	// Checks are the latest run's. With none the task is Unchecked, as far as pawl's records go.
	Checks    []Check     `json:"checks"`
	Unchecked bool        `json:"unchecked,omitempty"`
	Criteria  []Criterion `json:"criteria"`
	// Proof is set for a finished task, and Flags say what to read.
	Proof string   `json:"proof,omitempty"`
	Flags []string `json:"flags,omitempty"`
}

// Result is how a check ended.
type Result string

// The results of a check.
const (
	Passed Result = "passed"
	Failed Result = "failed"
	// Tolerated failed, but only as it did on the base.
	Tolerated Result = "tolerated"
	// Unenforced failed here and on the base, with no test names to compare.
	Unenforced Result = "not enforced"
	// ExpectedRed failed for a task that only wrote tests meant to fail, and that landed with a later, green one.
	ExpectedRed Result = "red as intended"
)

// Check is one check and its result.
type Check struct {
	Command string        `json:"command"`
	Result  Result        `json:"result"`
	Detail  string        `json:"detail,omitempty"`
	Excerpt string        `json:"excerpt,omitempty"`
	Elapsed time.Duration `json:"elapsed"`
}

// Checks turns results into evidence. Only those that did not pass keep their output.
func Checks(results []check.Result) []Check {
	checks := make([]Check, len(results))
	for i, r := range results {
		c := Check{Command: textutil.OneLine(r.Check.String()), Result: Passed, Elapsed: r.Elapsed}
		if !r.Passed {
			c.Result, c.Detail, c.Excerpt = Failed, textutil.OneLine(r.Detail), strings.TrimSpace(textutil.Clean(r.Excerpt))
			if r.Tolerated {
				c.Result = Tolerated
			} else if r.Unenforced {
				c.Result = Unenforced
			}
		}
		checks[i] = c
	}
	return checks
}

// Status says how far a criterion can be trusted.
type Status string

// The statuses of a criterion.
const (
	// Verified means that a check of its own passed, or that a person confirmed it.
	Verified Status = "verified"
	// Unverified has at most the agent's word.
	Unverified Status = "unverified"
	// Manual waits for a person.
	Manual Status = "manual"
)

// Criterion is one acceptance criterion.
type Criterion struct {
	Text   string `json:"text"`
	Status Status `json:"standing"`
	// Met says that it is verified, or that the agent says it holds.
	Met bool `json:"met"`
	// By says what verified it, and Notes what the agent said of it.
	By    string `json:"by,omitempty"`
	Notes string `json:"notes,omitempty"`
}

// ManualItem is something that only a person can verify, of a task or else of a phase.
type ManualItem struct {
	Task  string `json:"task,omitempty"`
	Phase string `json:"phase,omitempty"`
	Text  string `json:"text"`
}

// Owner names the item's task or phase.
func (m ManualItem) Owner() string {
	if m.Task != "" {
		return m.Task
	}
	return m.Phase
}

// Records answers questions about tasks from a feature's spec and journal, without git.
type Records struct {
	spec    *store.Spec
	journal *store.Journal
	planned map[string]*plan.Task
}

// NewRecords indexes a feature's records. The spec is nil while a feature opens.
func NewRecords(spec *store.Spec, journal *store.Journal) *Records {
	if spec == nil || spec.Plan == nil {
		spec = &store.Spec{Plan: &plan.Plan{}}
	}
	r := &Records{spec: spec, journal: journal, planned: make(map[string]*plan.Task, len(spec.Plan.Tasks))}
	for i := range spec.Plan.Tasks {
		r.planned[spec.Plan.Tasks[i].ID] = &spec.Plan.Tasks[i]
	}
	for _, owed := range journal.Feature().Owed {
		if r.planned[owed.Task] == nil { // the plan has lost it
			task, _ := journal.Task(spec.Plan, owed.Task)
			r.planned[task.ID] = &task
		}
	}
	return r
}

// Planned returns the plan's own task, whose text is not cleaned, or nil for one that the plan does not have.
func (r *Records) Planned(id string) *plan.Task { return r.planned[id] }

// Task returns what is known of a task. Finished says that its work is on the branch.
func (r *Records) Task(id string, finished bool) Task {
	h := r.journal.Of(id)
	task := Task{ID: textutil.OneLine(id), Note: strings.TrimSpace(textutil.Clean(h.Note)), Checks: []Check{},
		Criteria: r.Criteria(id, finished)}
	if planned := r.planned[id]; planned != nil {
		task.Title = textutil.OneLine(planned.Title)
		if planned.Phase < len(r.spec.Plan.Phases) {
			task.Phase = textutil.OneLine(r.spec.Plan.Phases[planned.Phase].Name)
		}
	} else if h.Extra != nil {
		task.Title, task.Phase = textutil.OneLine(h.Extra.Title), textutil.OneLine(h.Extra.Phase)
	}
	if h.Commit != nil {
		task.Files, task.Flags = lines(h.Commit.Files), lines(h.Flags())
	}
	if h.Handoff != nil && !finished { // the saved work is newer than any commit
		task.Files = lines(h.Handoff.Files)
	}
	if h.Checked != nil {
		task.Checks = Checks(h.Checked.Results)
	}
	task.Unchecked = len(task.Checks) == 0
	if finished {
		task.Proof = cmp.Or(h.Proved, &store.Proved{}).Shown(task.Unchecked).Level
	}
	if finished && h.Return != nil && h.Return.Outcome.Report.ExpectRed {
		for i, c := range task.Checks {
			if c.Result == Failed {
				task.Checks[i].Result = ExpectedRed
			}
		}
	}
	return task
}

// Criteria returns where each of a task's criteria stands.
func (r *Records) Criteria(id string, finished bool) []Criterion {
	criteria := []Criterion{}
	task := r.planned[id]
	if task == nil {
		return criteria
	}
	dropped := r.spec.Dropped(*task)
	all := slices.Clone(task.Criteria)
	for _, text := range dropped {
		if !slices.ContainsFunc(all, func(c plan.Criterion) bool { return c.Text == text }) {
			all = append(all, plan.Criterion{Text: text})
		}
	}
	if len(all) == 0 {
		return criteria
	}
	seen := observe(r.journal.Of(id))
	for _, planned := range all {
		word := seen.words[planned.Text]
		c := Criterion{Text: textutil.OneLine(planned.Text), Status: Unverified, Notes: textutil.OneLine(word.Notes),
			Met: finished || planned.Done || word.Done}
		manual := planned.Manual || slices.Contains(dropped, planned.Text)
		switch {
		case manual && seen.confirmed:
			c.By = "a person confirmed it"
		case planned.Manual && planned.Done:
			c.By = "ticked in the plan"
		case finished && planned.Browser && seen.covered:
			c.By = "a check that covers the task's files passed"
		case manual:
			c.Status, c.Met = Manual, false
		case finished && planned.Command != "" && seen.passed[planned.Command]:
			c.By = "its own check passed"
		}
		if c.By != "" {
			c.Status, c.Met = Verified, true
		}
		criteria = append(criteria, c)
	}
	return criteria
}

// observed is what a task's records say about its criteria.
type observed struct {
	confirmed, covered bool
	passed             map[string]bool
	words              map[string]plan.CriterionNote
}

func observe(h store.History) observed {
	seen := observed{confirmed: h.Confirmed, passed: map[string]bool{}, words: map[string]plan.CriterionNote{}}
	if h.Checked != nil {
		for _, result := range h.Checked.Results {
			seen.passed[result.Check.Run] = result.Passed
			seen.covered = seen.covered || result.Passed && len(result.Check.Paths) > 0 && !result.Check.Detected
		}
	}
	for _, returned := range h.Returns {
		for _, word := range returned.Outcome.Report.Criteria {
			seen.words[word.Text] = plan.CriterionNote(word)
		}
	}
	return seen
}

// Manual lists what a person has yet to verify of these tasks, and of their phases where no gate has passed them.
func (r *Records) Manual(tasks []Task) []ManualItem {
	items := []ManualItem{}
	touched := map[string]bool{}
	for _, task := range tasks {
		touched[task.Phase] = true
		for _, c := range task.Criteria {
			if c.Status == Manual {
				items = append(items, ManualItem{Task: task.ID, Text: c.Text})
			}
		}
	}
	for _, phase := range r.spec.Plan.Phases {
		if name := textutil.OneLine(phase.Name); len(phase.Manual) > 0 && touched[name] && !r.approved(phase.Name) {
			for _, text := range phase.Manual {
				items = append(items, ManualItem{Phase: name, Text: textutil.OneLine(text)})
			}
		}
	}
	return items
}

// approved reports whether a person has passed the gate at which a phase's manual items were shown.
func (r *Records) approved(phase string) bool {
	return slices.ContainsFunc(r.journal.Feature().Closings, func(closed *store.Closed) bool {
		return closed.How == "approved" && closed.Covers(phase)
	})
}
