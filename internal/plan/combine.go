package plan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	sideFiles = wordSet("progress.md scratchpad.md feature-status.md")
	// companions explain the tasks.md beside them.
	companions = wordSet("spec.md plan.md proposal.md design.md requirements.md research.md data-model.md " +
		"quickstart.md")
	digitRun = regexp.MustCompile(`\d+`)
)

// loadFolder reads the Markdown plans in a folder, in the order of their names.
func loadFolder(dir string, o Options) (*Plan, error) {
	names, err := plansIn(dir)
	if err != nil {
		return nil, err
	}
	var plans []*Plan
	var passed []string
	for _, name := range names {
		p, err := loadPath(filepath.Join(dir, name), o)
		if errors.Is(err, errNoTasks) {
			passed = append(passed, name+" has no tasks, and is left out")
			continue
		}
		if err != nil {
			return nil, err
		}
		plans = append(plans, p)
		if err := checkSize(dir, plans...); err != nil {
			return nil, err
		}
	}
	if len(plans) == 0 {
		return nil, fmt.Errorf("%s: %w: the folder holds no Markdown plan\n%s\n\n%s", dir, errNoTasks,
			exampleOf(cmp.Or(o.Format, "checklist")), draftAdvice("FILE"))
	}
	p := plans[0]
	if len(plans) > 1 {
		p, err = combine(plans)
		if err != nil {
			return nil, err
		}
		p.Title = filepath.Base(dir)
	}
	// The name must not change when a file is added to the folder.
	if len(plans) > 1 || p.Format != "prd" {
		p.Name = Slug(filepath.Base(dir))
	}
	p.Paths, p.Warnings = []string{dir}, append(p.Warnings, passed...)
	return p, nil
}

func plansIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	var names []string
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if name == "prd.json" {
			return []string{entry.Name()}, nil
		}
		if ext := filepath.Ext(name); !entry.IsDir() && (ext == ".md" || ext == ".markdown") && name[0] != '.' &&
			!sideFiles[name] {
			names = append(names, entry.Name())
		}
	}
	if slices.Contains(names, "tasks.md") {
		names = slices.DeleteFunc(names, func(name string) bool { return companions[name] })
	}
	// 2-api.md comes before 10-docs.md.
	padded := func(name string) string {
		return digitRun.ReplaceAllStringFunc(strings.ToLower(name),
			func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(padded(a), padded(b)) })
	return names, nil
}

// combine joins plans so that each runs after the one before. The whole takes the first one's name and format.
func combine(plans []*Plan) (*Plan, error) {
	first := plans[0]
	all := &Plan{Format: first.Format, Name: first.Name, Title: first.Title, Root: first.Root, Allowed: first.Allowed}
	var overviews []string
	renameApart(plans)
	for _, p := range plans {
		if p.Tracker != "" {
			return nil, fmt.Errorf("%s is kept by %s, and cannot be joined to other plans; run it alone", p.Paths[0],
				p.Tracker)
		}
		all.Tag, all.OneList = cmp.Or(all.Tag, p.Tag), all.OneList || p.OneList
		if p.Tag != "" && p.Tag != all.Tag {
			return nil, fmt.Errorf("%s is on the tag %q, and an earlier plan on %q; run it alone", p.Paths[0], p.Tag, all.Tag)
		}
		for _, t := range p.Tasks {
			t.Phase += len(all.Phases)
			// A file's commands check only its own tasks.
			t.Checks = distinct(slices.Concat(p.Checks, t.Checks))
			all.Tasks = append(all.Tasks, t)
		}
		file := filepath.Base(p.Paths[0])
		for _, phase := range p.Phases {
			if len(p.Parts) == 0 {
				phase.Name = strings.TrimSuffix(p.Name+": "+strings.TrimPrefix(phase.Name, "Tasks"), ": ")
			}
			all.Phases = append(all.Phases, phase)
		}
		for _, warning := range p.Warnings {
			all.Warnings = append(all.Warnings, file+": "+warning)
		}
		if p.Overview != "" {
			overviews = append(overviews, "# "+p.Title+"\n\n"+p.Overview)
		}
		all.LeftOut, all.FinalChecks = append(all.LeftOut, p.LeftOut...), append(all.FinalChecks, p.FinalChecks...)
		all.volume.add(p.volume.entries, p.volume.bytes)
		all.Parts = append(all.Parts, p.parts()...)
		all.Paths, all.Sources = append(all.Paths, p.Paths...), append(all.Sources, p.Sources...)
		all.Context, all.Pointers = append(all.Context, p.Context...), append(all.Pointers, p.Pointers...)
		all.Ticket, all.Rows = cmp.Or(all.Ticket, p.Ticket), all.Rows || p.Rows
		all.Implies = Defaults{
			Gate: cmp.Or(all.Implies.Gate, p.Implies.Gate), Lead: all.Implies.Lead || p.Implies.Lead,
			Review: distinct(append(all.Implies.Review, p.Implies.Review...)), Teams: cmp.Or(all.Implies.Teams,
				p.Implies.Teams),
		}
	}
	all.Context, all.Pointers, all.FinalChecks = distinct(all.Context), distinct(all.Pointers), distinct(all.FinalChecks)
	all.Overview, all.LeftOut = strings.Join(overviews, "\n\n"), distinct(all.LeftOut)
	return all, nil
}

func (p *Plan) parts() []Part {
	if len(p.Parts) > 0 {
		return p.Parts
	}
	return []Part{{
		Format: p.Format, Name: p.Name, Title: p.Title, Ticket: p.Ticket, Paths: p.Paths,
		Sources: len(p.Sources), Phases: len(p.Phases), Tasks: len(p.Tasks),
	}}
}

// renameApart makes ids unique across plans. An own id that an earlier plan has gets its plan's name in front, and
// the other tasks are numbered through.
func renameApart(plans []*Plan) {
	taken := map[string]bool{}
	renamed := make([]map[string]string, len(plans))
	for n, p := range plans {
		renamed[n] = map[string]string{}
		clash := slices.ContainsFunc(p.Tasks, func(t Task) bool { return t.OwnID && taken[t.ID] })
		for _, t := range p.Tasks {
			if !t.OwnID {
				continue
			}
			id := t.ID
			if clash {
				id = p.Name + "-" + id
			}
			renamed[n][t.ID] = freeID(id, taken)
		}
	}
	next := 0
	for n, p := range plans {
		for _, t := range p.Tasks {
			for renamed[n][t.ID] == "" {
				next++
				if id := "T" + strconv.Itoa(next); !taken[id] {
					renamed[n][t.ID] = id
				}
			}
		}
		renameTasks(p, renamed[n])
	}
}
