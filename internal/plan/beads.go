package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

const beadsExample = `{"id":"bd-1","title":"Add a health endpoint","status":"open","priority":1,"issue_type":"task"}
{"id":"bd-2","title":"Document it","status":"open","dependencies":[{"depends_on_id":"bd-1","type":"blocks"}]}`

// The files of khuym, which works through beads, from the repository's root.
const (
	khuymState   = ".khuym/state.json"
	KhuymHandoff = ".khuym/HANDOFF.json"
)

func beadsFormat() format {
	return format{name: "beads", sniff: beadsSniff, read: beadsRead, render: beadsRender}
}

var (
	beadsKeys  = regexp.MustCompile(`^\s*\{.*"(issue_type|_type|status)"\s*:`)
	beadsArray = regexp.MustCompile(`(?s)^\s*\[\s*\{.*"(issue_type|_type|depends_on_id|close_reason)"\s*:`)
)

func beadsSniff(in input) int {
	first := textutil.FirstLine(in.text)
	switch {
	case in.dir && filepath.Base(in.path) == ".beads":
		return 100
	case in.dir:
		return 0
	case filepath.Ext(in.path) == ".jsonl":
		return 110
	case beadsKeys.MatchString(first[:min(len(first), 64<<10)]):
		return 80
	case jsonStart(in.text) == "[" && (filepath.Base(filepath.Dir(in.path)) == ".beads" || beadsArray.MatchString(in.text)):
		return 100
	}
	return 0
}

func beadsRead(in input) (*Plan, error) {
	p := &Plan{Title: "Beads", Phases: []Phase{{Name: "Beads"}}}
	path, text := in.path, in.text
	if !in.dir {
		p.Sources = []File{{Path: path, Data: in.data}}
	} else {
		path = beadsExportIn(in.path)
		file, read, err := new(jsonReader).read(path)
		if err == nil {
			p.Sources, text = []File{file}, read
		} else if !os.IsNotExist(err) {
			return nil, err
		}
	}
	if programs := beadsPrograms(path); len(programs) > 0 && in.options.Env != nil {
		tracker, export, err := beadsConnect(context.Background(), programs, path, in.options.Env)
		switch {
		case err != nil:
			return nil, err
		case tracker != "":
			p.Tracker, text = tracker, export
		default:
			p.Warnings = append(p.Warnings, "the tracker has a database, but "+strings.Join(programs, " or ")+
				" is not installed: only "+filepath.Base(path)+" is read and updated, so import it afterwards")
		}
	}
	issues, err := beadsParse(path, text)
	if err != nil {
		return nil, err
	}
	graph, err := newBeadsGraph(p, path, issues)
	if err != nil {
		return nil, err
	}
	chosen, epic, err := graph.choose(in.options.Epic)
	if err != nil {
		return nil, err
	}
	if epic != nil {
		p.Title, p.Overview = epic.title(), epic.text("description")
	}
	if err := graph.addTasks(p, chosen); err != nil {
		return nil, err
	}
	root := cmp.Or(in.options.Root, filepath.Dir(filepath.Dir(path)))
	beadsContext(p, root, epic)
	if state := filepath.Join(root, khuymState); disk.Exists(state) {
		p.Pointers = append(p.Pointers, state)
	}
	return p, nil
}

// beadsExportIn returns the JSONL file of a .beads folder, which need not exist.
func beadsExportIn(dir string) string {
	issues, older := filepath.Join(dir, "issues.jsonl"), filepath.Join(dir, "beads.jsonl")
	if !disk.Exists(issues) && disk.Exists(older) {
		return older
	}
	return issues
}

func (b beadsIssue) priority() int {
	if rank := prdRank(b.get("priority")); rank >= 0 && rank <= math.MaxInt32 {
		return int(rank)
	}
	return 2
}

// beadsSort puts positions in issues in order of priority, age and id, since the order of lines means nothing.
func beadsSort(issues []beadsIssue, chosen []int) {
	priority, created := make([]int, len(issues)), make([]time.Time, len(issues))
	for _, i := range chosen {
		priority[i] = issues[i].priority()
		created[i], _ = time.Parse(time.RFC3339, issues[i].text("createdat")) // Without a date, the id decides.
	}
	slices.SortFunc(chosen, func(a, b int) int {
		if order := cmp.Or(cmp.Compare(priority[a], priority[b]), created[a].Compare(created[b])); order != 0 {
			return order
		}
		return jsonNatural(issues[a].id, issues[b].id)
	})
}

func beadsTask(b beadsIssue) Task {
	description := b.text("description")
	t := Task{
		ID: jsonID(b.id), OwnID: true, Title: b.title(), Priority: b.priority(), Line: b.line, Entry: b.entry,
		Done: b.closed(), Blocked: b.status == "blocked", Body: description,
	}
	t.Skipped = !t.Done && jsonSetAside(t.Title, b.status)
	if design := b.text("design"); design != "" {
		t.Body = jsonParagraphs(description, "Design:", design)
	}
	acceptance := b.text("acceptancecriteria")
	t.addCriteria(jsonSection(t.Body, jsonCriteriaHeading))
	t.addCriteria(acceptance)
	commands, prose := jsonCommands(b.items("verify"))
	t.commands, t.Criteria = append(t.commands, commands...), append(t.Criteria, prose...)
	t.addVerification(t.Body)
	t.addVerification(acceptance)
	t.Files = jsonListedFiles(jsonSection(t.Body, jsonFilesHeading))
	if t.Files == nil {
		t.Files = filesIn(t.Title + "\n" + beadsWithout(description, jsonSection(description, jsonVerifyHeading)))
	}
	t.Files = slices.DeleteFunc(t.Files, beadsDecisions.MatchString)
	notes := []string{b.text("notes")}
	for _, comment := range jsonItems(b.get("comments")) {
		notes = append(notes, jsonObjectOf(comment).text("text"))
	}
	t.Notes = jsonParagraphs(notes...)
	return t
}

// beadsWithout takes a section's lines out of a text: naming a script as the check is no licence to edit it.
func beadsWithout(text, section string) string {
	drop := map[string]bool{}
	for line := range strings.Lines(section) {
		drop[strings.TrimSpace(line)] = true
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		_, value, _ := strings.Cut(line, ":")
		value = strings.Trim(value, "*_ \t\n")
		if !drop[strings.TrimSpace(line)] && (value == "" || !drop[value]) {
			out.WriteString(line)
		}
	}
	return out.String()
}

var beadsDecisions = regexp.MustCompile(`history/[^/\s]+/CONTEXT\.md`)

// beadsContext finds the locked decisions: those of the features that the work names, or else of the only feature.
// Where it is not clear which apply, they are only pointed out.
func beadsContext(p *Plan, root string, epic *beadsIssue) {
	var all []string
	for _, dir := range jsonFolders(filepath.Join(root, "history")) {
		if path := filepath.Join(dir, "CONTEXT.md"); disk.Exists(path) {
			all = append(all, path)
		}
	}
	if len(all) <= 1 {
		p.Context = all
		return
	}
	texts, names := []string{p.Overview}, ""
	for _, t := range p.Tasks {
		texts = append(texts, t.Body)
	}
	if epic != nil {
		names = "-" + strings.ToLower(Slug(epic.id)+"-"+Slug(epic.title())+"-"+strings.Join(epic.texts("labels"),
			"-")) + "-"
	}
	text := strings.Join(texts, "\n")
	for _, path := range all {
		feature := filepath.Base(filepath.Dir(path))
		if strings.Contains(text, "history/"+feature+"/") ||
			strings.Contains(names, "-"+strings.ToLower(Slug(feature))+"-") {
			p.Context = append(p.Context, path)
		}
	}
	if p.Context == nil {
		p.Pointers = all
		p.Warnings = append(p.Warnings, fmt.Sprintf("%d features have a CONTEXT.md under history/, and the beads name "+
			"none: they are pointed out, but not put in prompts. Name the right one in the epic's description",
			len(all)))
	}
}
