package plan

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

const storiesExample = `phases/phase_1/stories/US-P1-001/spec.md, and status.json beside it:
{"story_id": "US-P1-001", "title": "Add a health endpoint", "status": "pending", "dependencies": [],
 "criteria": [{"text": "GET /health gives 200", "done": false, "notes": ""}]}`

func storiesFormat() format {
	return format{name: "stories", sniff: storiesSniff, read: storiesRead, render: storiesRender}
}

// storiesEntry is the files of one story. Either may be missing.
type storiesEntry struct{ spec, status string }

func storiesEntryOf(dir string) storiesEntry {
	return storiesEntry{filepath.Join(dir, "spec.md"), filepath.Join(dir, "status.json")}
}

// storiesIsFolder tells a story from a folder of another format that happens to hold a spec.md.
func storiesIsFolder(dir string) bool {
	entry := storiesEntryOf(dir)
	if filepath.Base(filepath.Dir(dir)) == "stories" {
		return disk.Exists(entry.status) || disk.Exists(entry.spec)
	}
	_, text, err := new(jsonReader).read(entry.status)
	return err == nil && strings.Contains(text, `"story_id"`)
}

// storiesLists returns the stories/ folders at or under dir, one per phase.
func storiesLists(dir string) []string {
	if filepath.Base(dir) == "stories" {
		return []string{dir}
	}
	var lists []string
	for _, phase := range append([]string{dir}, jsonFolders(dir)...) {
		if list := filepath.Join(phase, "stories"); disk.Exists(list) {
			lists = append(lists, list)
		}
	}
	return lists
}

func storiesSniff(in input) int {
	mine := false
	switch name := filepath.Base(in.path); {
	case in.dir:
		mine = storiesIsFolder(in.path) || slices.ContainsFunc(storiesLists(in.path), func(list string) bool {
			return slices.ContainsFunc(jsonFolders(list), storiesIsFolder)
		})
	case name == "spec.md" || name == "status.json":
		mine = storiesIsFolder(filepath.Dir(in.path))
	default:
		mine = strings.HasPrefix(strings.TrimSpace(in.text), "{") && strings.Contains(in.text, `"story_id"`) &&
			!prdListKey.MatchString(in.text)
	}
	if mine {
		return 100
	}
	return 0
}

// storiesPhases groups the stories that a path stands for.
func storiesPhases(in input) [][]storiesEntry {
	switch {
	case !in.dir && filepath.Base(in.path) == "spec.md":
		return [][]storiesEntry{{storiesEntryOf(filepath.Dir(in.path))}}
	case !in.dir:
		return [][]storiesEntry{{{spec: storiesEntryOf(filepath.Dir(in.path)).spec, status: in.path}}}
	case storiesIsFolder(in.path):
		return [][]storiesEntry{{storiesEntryOf(in.path)}}
	}
	var phases [][]storiesEntry
	for _, list := range storiesLists(in.path) {
		var entries []storiesEntry
		for _, dir := range jsonFolders(list) {
			if storiesIsFolder(dir) {
				entries = append(entries, storiesEntryOf(dir))
			}
		}
		if len(entries) > 0 {
			phases = append(phases, entries)
		}
	}
	return phases
}

func storiesRead(in input) (*Plan, error) {
	phases := storiesPhases(in)
	if len(phases) == 0 {
		return nil, fmt.Errorf("%s: %w: it has no story folders\n%s", in.path, errNoTasks, exampleOf("stories"))
	}
	if count := len(slices.Concat(phases...)); count > maxTasks {
		return nil, errTooManyTasks(in.path, count)
	}
	p, reader := &Plan{}, new(jsonReader)
	for n, entries := range phases {
		first := len(p.Tasks)
		for _, entry := range entries {
			t, err := storiesTask(p, reader, entry)
			if err != nil {
				return nil, err
			}
			t.Phase = n
			p.Tasks = append(p.Tasks, t)
		}
		// Every story has a dependencies key, so only one that is filled in shows that the graph was thought about.
		tasks := p.Tasks[first:]
		graph := slices.ContainsFunc(tasks, func(t Task) bool { return len(t.DependsOn) > 0 })
		for i := range tasks {
			if !graph {
				tasks[i].Stage = i
			}
		}
		dir := storiesPhaseOf(entries[0].status)
		p.Phases = append(p.Phases, Phase{Name: filepath.Base(dir)})
		if disk.Exists(filepath.Join(dir, "stories")) {
			p.Pointers = append(p.Pointers, jsonMarkdown(dir)...)
		}
	}
	p.Title = filepath.Base(in.path)
	if !in.dir || storiesIsFolder(in.path) {
		p.Title, p.Name = p.Tasks[0].Title, p.Tasks[0].ID
	} else if p.Title == "stories" {
		p.Title, p.Name = p.Phases[0].Name, Slug(p.Phases[0].Name)
	}
	storiesOutside(p, storiesPhaseOf(phases[0][0].status))
	return p, nil
}

func storiesPhaseOf(status string) string { return filepath.Dir(filepath.Dir(filepath.Dir(status))) }

// storiesOutside settles dependencies on stories that exist but are not being run: a finished one is met, and an
// unfinished one blocks. Load reports those that do not exist.
func storiesOutside(p *Plan, phase string) {
	inside := make(map[string]bool, len(p.Tasks))
	for _, t := range p.Tasks {
		inside[t.ID] = true
	}
	var folders map[string]string
	finished := map[string]bool{}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.DependsOn = slices.DeleteFunc(t.DependsOn, func(id string) bool {
			if inside[id] {
				return false
			}
			if folders == nil {
				folders = map[string]string{}
				for _, list := range storiesLists(filepath.Dir(phase)) {
					for _, dir := range jsonFolders(list) {
						folders[jsonID(filepath.Base(dir))] = dir
					}
				}
			}
			if folders[id] == "" {
				return false
			}
			if _, read := finished[id]; !read {
				other, err := storiesTask(new(Plan), new(jsonReader), storiesEntryOf(folders[id]))
				finished[id] = err == nil && other.Done
			}
			if !finished[id] && !t.Done {
				t.Blocked = true
				p.Warnings = append(p.Warnings, fmt.Sprintf("%s is blocked: it depends on %s, which is not finished "+
					"and not in this run", t.ID, id))
			}
			return true
		})
		if len(t.DependsOn) == 0 {
			t.DependsOn = nil
		}
	}
}

var storiesPrefix = regexp.MustCompile(`^(?i:story\s+)?US-[\w-]+\s*[:—–-]\s*`)

// storiesTask reads one story, and adds its files and warnings to p.
func storiesTask(p *Plan, reader *jsonReader, entry storiesEntry) (Task, error) {
	var spec string
	var status jsonObject
	t := Task{OwnID: true, Line: 1}
	if file, text, err := reader.read(entry.spec); err == nil {
		p.Sources, t.Source = append(p.Sources, file), file.Path
		spec = strings.TrimSpace(jsonUnix(text))
	} else if !os.IsNotExist(err) {
		return t, err
	}
	if file, text, err := reader.read(entry.status); err == nil {
		p.Sources, t.Source = append(p.Sources, file), file.Path
		status, err = storiesStatus(file.Path, text)
		if err != nil {
			return t, err
		}
	} else if !os.IsNotExist(err) {
		return t, err
	}
	id := cmp.Or(status.text("storyid", "id"), filepath.Base(filepath.Dir(entry.status)))
	t.ID = jsonID(id)
	t.Title = jsonTitle(status.text("title"), storiesPrefix.ReplaceAllString(jsonHeadingOf(spec), ""), id)
	t.DependsOn = jsonIDs(status.items("dependencies", "dependson", "blockedby"))
	t.Body = jsonParagraphs(spec, status.text("description"), storiesChecklist(status))
	t.Notes = storiesNotes(status, t.Title)
	t.Files = jsonListedFiles(jsonSection(spec, jsonFilesHeading))
	t.Criteria = jsonCriteria(jsonItems(storiesCriteria(status)))
	if t.Criteria == nil {
		t.addCriteria(jsonSection(spec, jsonCriteriaHeading))
	}
	commands, prose := jsonCommands(status.items("verificationcommands"))
	t.commands, t.Criteria = append(t.commands, commands...), append(t.Criteria, prose...)
	t.addVerification(spec)

	state := storiesState(status)
	t.Done, t.Blocked = storiesDone(status), state == "failed"
	t.Skipped = !t.Done && jsonSetAside(t.Title, state)
	warn := func(text string) { p.Warnings = append(p.Warnings, t.ID+" "+text) }
	switch {
	case t.Skipped:
		warn("is set aside, so it is skipped")
	case t.Blocked:
		warn("has failed before, so it is blocked: `pawl run --from " + t.ID + "` tries it again")
	case t.Done && state != "completed":
		warn("is taken as done, whatever its status says: all its criteria are met")
	case !t.Done && state == "completed":
		warn("is taken as open, though its status is completed: a criterion is not met")
	}
	return t, nil
}
