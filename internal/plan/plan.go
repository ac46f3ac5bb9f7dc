// Package plan reads every plan format into one model, and writes progress back in the plan's own convention.
package plan

// Plan is a plan as pawl runs it. It survives a round trip through JSON, and Render works on the copy.
type Plan struct {
	Format string `json:"format"`
	Title  string `json:"title"`
	// Name is the feature name that the plan suggests, safe in a git ref and a path.
	Name   string `json:"name"`
	Ticket string `json:"ticket,omitempty"`
	// Paths are the absolute files or folders that the plan was loaded from.
	Paths    []string `json:"paths"`
	Overview string   `json:"overview,omitempty"`
	Phases   []Phase  `json:"phases"`
	// Tasks are in running order: by phase, then stage, then priority.
	Tasks []Task `json:"tasks"`
	// Checks are the plan's commands for every task.
	Checks []string `json:"checks,omitempty"`
	// FinalChecks are the plan's commands for the finished work, which run once at its end.
	FinalChecks []string `json:"final_checks,omitempty"`
	// LeftOut are the plan's commands that are left to a person. Allowed are those that the user made checks of.
	LeftOut []string `json:"left_out,omitempty"`
	Allowed []string `json:"allowed,omitempty"`
	// Context names files whose text goes in every prompt; Pointers, files and folders that are only pointed out.
	Context  []string `json:"context,omitempty"`
	Pointers []string `json:"pointers,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Rows says that tasks are single lines, too small to leave a test suite green.
	Rows    bool     `json:"rows,omitempty"`
	Implies Defaults `json:"implies"`
	// Sources are the files that hold the tasks, byte for byte.
	Sources []File `json:"sources"`
	// Tracker is the program that owns the tasks' state when Sources are only its export.
	Tracker string `json:"tracker,omitempty"`
	// Tag names the list that was read, of a file that may hold several.
	Tag string `json:"tag,omitempty"`
	// OneList says that a checklist's tasks are only those of its main list, as in a BMAD story.
	OneList bool `json:"one_list,omitempty"`
	// Root is the Options.Root that the plan was read with.
	Root string `json:"root,omitempty"`
	// Parts are set when several plans were joined into this one.
	Parts []Part `json:"parts,omitempty"`

	// rendered holds the side files that the parts before this one have already added to.
	rendered map[string]File
	// commands are what a format finds for every task. Load sorts them into checks and manual criteria.
	commands []command
	// finalCommands are those for the finished work.
	finalCommands []command
	// volume is what the tasks' checks and criteria come to.
	volume volume
}

// Part is one of the plans that a joined plan runs in order.
type Part struct {
	Format string   `json:"format"`
	Name   string   `json:"name"`
	Title  string   `json:"title"`
	Ticket string   `json:"ticket,omitempty"`
	Paths  []string `json:"paths"`
	// Sources, Phases and Tasks count the part's share of the joined plan's, which follows that of the parts before.
	Sources int `json:"sources"`
	Phases  int `json:"phases"`
	Tasks   int `json:"tasks"`
}

// Defaults are the settings that a format implies. Any setting of the user's wins.
type Defaults struct {
	Gate   string   `json:"gate,omitempty"`
	Lead   bool     `json:"lead,omitempty"`
	Review []string `json:"review,omitempty"`
	Teams  int      `json:"teams,omitempty"`
}

// Phase is a group of tasks that waits for the group before it. Every phase has a task.
type Phase struct {
	Name string `json:"name"`
	// Review names the reviewers that the plan asks for at this phase's end.
	Review []string `json:"review,omitempty"`
	// Manual is what a person should verify at this phase's gate.
	Manual []string `json:"manual,omitempty"`
}

// Task is one unit of work, and one commit.
type Task struct {
	ID string `json:"id"`
	// OwnID says that the plan spells the id out, so that it does not come from the task's position.
	OwnID bool   `json:"own_id,omitempty"`
	Title string `json:"title"`
	// Lead is the first line of a title that wraps. A hint added below a row leaves it the same task.
	Lead string `json:"lead,omitempty"`
	// Phase indexes Plan.Phases.
	Phase int `json:"phase"`
	// Stage orders a phase: a task waits for all lower stages, and may run beside the tasks of its own.
	Stage int `json:"stage"`
	// Priority orders the tasks of a stage, lowest first.
	Priority int `json:"priority,omitempty"`
	// DependsOn holds only the dependencies that the plan names. None is in a later phase or stage.
	DependsOn []string `json:"depends_on,omitempty"`
	// Explicit says that DependsOn is all that the task waits for in its phase, whatever its stage.
	Explicit bool `json:"explicit,omitempty"`
	// WaitsFor names open blockers that pawl can neither run nor see finish, such as a bead of another project.
	WaitsFor []string `json:"waits_for,omitempty"`
	// Question is what a person must answer before the task starts.
	Question string `json:"question,omitempty"`

	Done    bool `json:"done,omitempty"`
	Blocked bool `json:"blocked,omitempty"`
	Skipped bool `json:"skipped,omitempty"`

	// Body is the task's text for the prompt, steps included.
	Body     string      `json:"body,omitempty"`
	Criteria []Criterion `json:"criteria,omitempty"`
	// DoneParts name the subtasks that are done, where the format has subtasks that are not criteria.
	DoneParts []string `json:"done_parts,omitempty"`
	// Files are the paths and globs that the task names, relative to the repository: its reservation.
	Files []string `json:"files,omitempty"`
	// Checks are the task's own commands.
	Checks  []string `json:"checks,omitempty"`
	Concern string   `json:"concern,omitempty"`
	// Guidance is what the format, the concern or the role adds to the prompt.
	Guidance string `json:"guidance,omitempty"`
	// Pointers are files to point out for this task alone.
	Pointers  []string `json:"pointers,omitempty"`
	TestFirst bool     `json:"test_first,omitempty"`
	// Notes are what earlier workers left in the plan.
	Notes string `json:"notes,omitempty"`

	Source string `json:"source"`
	Line   int    `json:"line,omitempty"`
	// Entry is the task's place among the records of a JSON file, from 1, where a line may hold several.
	Entry int `json:"entry,omitempty"`

	// commands are those that belong to none of the criteria, until Load has sorted them.
	commands []command
	// marks are kept until Load has put the tasks in order.
	marks marks
}

// Criterion is something that must hold when its task is done.
type Criterion struct {
	Text string `json:"text"`
	Done bool   `json:"done,omitempty"`
	// Manual criteria need a person; pawl never ticks them on its own.
	Manual bool `json:"manual,omitempty"`
	// Browser marks a manual criterion that a check covering the task's files settles after all.
	Browser bool `json:"browser,omitempty"`
	// Command is the check that verifies the criterion, if the plan gives one.
	Command string `json:"command,omitempty"`

	// commands are all that the plan gives for the criterion, until Load has sorted them.
	commands []command
}

// File is a file's whole content, under its absolute path.
type File struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
	// Missing says of a side file that progress has no such file, so that one which is there is removed.
	Missing bool `json:"missing,omitempty"`
}

// Options narrow how a plan is read.
type Options struct {
	// Root is the repository, or the working directory outside one. Named files are relative to it.
	Root   string
	Format string
	Epic   string
	// Tag is the Plan.Tag of an earlier reading, which holds whichever tag is current now.
	Tag string
	// EveryBox holds a checklist to an earlier reading that was not of OneList.
	EveryBox bool
	// Allow makes checks of commands that are not known to only verify.
	Allow []string
	// Env is the environment in which a tracker's program is found and run. Nil means that none is used.
	Env []string

	// earlier are the files and folders of the same run that come before the one being read.
	earlier []string
}

// Task finds a task by its id.
func (p *Plan) Task(id string) (*Task, bool) {
	for i := range p.Tasks {
		if p.Tasks[i].ID == id {
			return &p.Tasks[i], true
		}
	}
	return nil, false
}

// Manual lists the open criteria that need a person.
func (t Task) Manual() []string {
	var texts []string
	for _, c := range t.Criteria {
		if c.Manual && !c.Done {
			texts = append(texts, c.Text)
		}
	}
	return texts
}
