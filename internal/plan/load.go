package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// errNoTasks lets a folder of plans pass over its other documents.
var errNoTasks = errors.New("no tasks found")

// Load reads one file or folder, or several in the order given, into a plan that is valid and in running order.
func Load(paths []string, o Options) (*Plan, error) {
	if len(paths) == 0 {
		return nil, errors.New("no plan was named; give a file, a folder or a ticket id")
	}
	var plans []*Plan
	seen := map[string]bool{}
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if seen[path] {
			return nil, fmt.Errorf("%s is named twice; name each plan once", path)
		}
		seen[path] = true
		p, err := loadPath(path, o)
		if err != nil {
			return nil, err
		}
		plans, o.earlier = append(plans, p), append(o.earlier, path)
		if len(plans) > 1 {
			if err := checkSize(path, plans...); err != nil {
				return nil, err
			}
		}
	}
	p := plans[0]
	if len(plans) > 1 {
		var err error
		p, err = combine(plans)
		if err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(checkNames(p), checkCommands(p)); err != nil {
		return nil, err
	}
	return p, nil
}

func loadPath(path string, o Options) (*Plan, error) {
	in, err := readInput(path, o)
	if err != nil {
		return nil, err
	}
	best, rival, err := detect(in)
	if err != nil {
		return nil, err
	}
	if best == nil && in.dir {
		return loadFolder(path, o)
	}
	if best == nil {
		if err := in.outline.fault(path); err != nil {
			return nil, err
		}
		return nil, noTasksError(in, "checklist", in.outline.warnings)
	}
	p, err := readAs(*best, in)
	if err != nil {
		return nil, err
	}
	if err := checkWorkOutside(in, p); err != nil {
		return nil, err
	}
	if rival == nil {
		return p, nil
	}
	if other, err := rival.read(in); err == nil && len(other.Tasks) > 0 && !sameTasks(p, other) {
		p.Warnings = slices.Insert(p.Warnings, 0, fmt.Sprintf(
			"read as %s, with %d tasks; it also reads as %s, with %d. Pass --format %s to take that reading",
			best.name, len(p.Tasks), rival.name, len(other.Tasks), rival.name))
	}
	return p, nil
}

func sameTasks(a, b *Plan) bool {
	return slices.EqualFunc(a.Tasks, b.Tasks, func(a, b Task) bool { return a.Line == b.Line })
}

func readInput(path string, o Options) (input, error) {
	in := input{path: path, options: o, outline: &document{}}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return in, fmt.Errorf("cannot read the plan %s: %w; `pawl list` shows the plans here", path, fs.ErrNotExist)
	case err != nil:
		return in, fmt.Errorf("cannot read the plan: %w", err)
	case info.IsDir():
		in.dir = true
		return in, nil
	case !info.Mode().IsRegular():
		return in, fmt.Errorf("%s is not a regular file; save the plan to one, so that progress can be written back",
			path)
	case info.Size() > maxPlanBytes:
		return in, errTooLarge(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return in, fmt.Errorf("cannot read the plan: %w", err)
	}
	defer f.Close()
	in.data, err = io.ReadAll(io.LimitReader(f, maxPlanBytes+1))
	if err != nil {
		return in, fmt.Errorf("cannot read the plan: %w", err)
	}
	in.text = textutil.Decode(in.data)
	if strings.Contains(in.text, "\x00") {
		return in, fmt.Errorf("%s is not text, or is UTF-16 without a byte-order mark; save it as UTF-8", path)
	}
	if strings.Count(in.text, "\n")+strings.Count(in.text, "\r")-strings.Count(in.text, "\r\n") > maxLines {
		return in, fmt.Errorf("%s: the plan is over the limit of 500,000 lines; split it and run the parts one after "+
			"another", path)
	}
	in.outline = parseMarkdown(in.text)
	in.outline.everyBox = o.EveryBox
	for i, l := range in.outline.lines {
		// A colour code in front of a bullet or a heading would hide a task.
		if l.kind == proseLine && strings.HasPrefix(in.text[l.content:], "\x1b[") {
			return in, fmt.Errorf("%s: line %d starts with a terminal colour code; save the plan as plain text", path,
				i+1)
		}
	}
	return in, nil
}

// detect picks the format, and the next best if it came close. There is none for a folder of plans.
func detect(in input) (best, rival *format, err error) {
	if name := in.options.Format; name != "" {
		f, err := formatNamed(name)
		if err != nil || (in.dir && f.sniff(in) == 0 && name != "stories" && name != "gated") {
			return nil, nil, err
		}
		return &f, nil, nil
	}
	bestScore, rivalScore := 0, 0
	for _, f := range formats() {
		if score := f.sniff(in); score > bestScore {
			best, bestScore, rival, rivalScore = &f, score, best, bestScore
		} else if score > rivalScore {
			rival, rivalScore = &f, score
		}
	}
	if bestScore-rivalScore > closeCall {
		rival = nil
	}
	return best, rival, nil
}

// readAs reads the input in one format, and finishes the plan.
func readAs(f format, in input) (*Plan, error) {
	p, err := f.read(in)
	if err != nil {
		return nil, err
	}
	if len(p.Tasks) == 0 {
		return nil, noTasksError(in, f.name, p.Warnings)
	}
	if err := checkSize(in.path, p); err != nil {
		return nil, err
	}
	p.Format, p.Root = cmp.Or(p.Format, f.name), in.options.Root
	if len(p.Paths) == 0 {
		p.Paths = []string{in.path}
	}
	p.Name = Slug(cmp.Or(p.Name, nameOf(in.path, in.dir)))
	p.Title = cmp.Or(p.Title, p.Name)
	if err := arrange(p); err != nil {
		return nil, err
	}
	p.Allowed = in.options.Allow
	if err := sortCommands(p); err != nil {
		return nil, err
	}
	return p, nil
}

// nameOf is a plan's file name, or its folder's where the file name says nothing.
func nameOf(path string, dir bool) string {
	name := filepath.Base(path)
	if dir {
		return name
	}
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if slices.Contains([]string{"plan", "tasks", "prd", ""}, strings.ToLower(name)) {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}

func noTasksError(in input, format string, warnings []string) error {
	where := ""
	if in.options.Format != "" {
		where = " in the " + format + " format"
	}
	hints := ""
	for _, warning := range warnings[:min(len(warnings), 3)] {
		hints += warning + "\n"
	}
	if in.options.Format == "" || format == "steps" {
		hints += in.markdown().unreadStepsHint()
	}
	return fmt.Errorf("%s: %w%s, from line 1 to the end\n%s%s\n\n%s", in.path, errNoTasks, where, hints,
		exampleOf(format), draftAdvice(in.path))
}
