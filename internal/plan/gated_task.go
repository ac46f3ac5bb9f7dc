package plan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

// gatedFields are the keys of a task's front matter that pawl reads. The others go in the task's text.
const gatedFields = "id taskid title name role dependson files scope contextfiles verifycommands acceptance " +
	"acceptancecriteria criteria status"

var gatedIDLine = regexp.MustCompile(`^(?:task_)?id[ \t]*:[ \t]*["']?([^"'#\n]*[^"'#\s])`)

func gatedStem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// gatedLocalID is a task's id within its phase. It needs no YAML parser, since every Render asks for it.
func gatedLocalID(file File) string {
	for line := range strings.Lines(splitFront(textutil.Decode(file.Data)).source(0)) {
		if m := gatedIDLine.FindStringSubmatch(line); m != nil {
			return jsonID(m[1])
		}
	}
	return jsonID(gatedStem(file.Path))
}

// gatedIDs returns the plan's own id for each task's file. An id that several phases use gets its phase in front.
func gatedIDs(sources []File) map[string]string {
	ids, home, shared := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, file := range sources {
		if dir := filepath.Dir(file.Path); filepath.Base(dir) == "tasks" {
			id := gatedLocalID(file)
			shared[id] = shared[id] || home[id] != "" && home[id] != dir
			ids[file.Path], home[id] = id, dir
		}
	}
	for path, id := range ids {
		if shared[id] {
			ids[path] = jsonID(filepath.Base(filepath.Dir(filepath.Dir(path))) + "-" + id)
		}
	}
	return ids
}

func gatedTasks(p *Plan, reader *jsonReader, phases []gatedPhase, root string) error {
	// names finds a task by "phase/name", and by "/name" from any phase.
	names := map[string]int{}
	var scopes []string
	for _, phase := range phases {
		paths := slices.DeleteFunc(jsonMarkdown(filepath.Join(phase.dir, "tasks")), func(path string) bool {
			return strings.EqualFold(filepath.Base(path), "README.md")
		})
		if len(paths) == 0 {
			p.Warnings = append(p.Warnings, "phases/"+filepath.Base(phase.dir)+" has no tasks, so it is not "+
				"counted as a gate")
			continue
		}
		if count := len(p.Tasks) + len(paths); count > maxTasks {
			return errTooManyTasks(p.Sources[0].Path, count)
		}
		listed := map[string]jsonObject{}
		for _, entry := range gatedListed(phase.fields.get("tasks")) {
			listed[jsonID(entry.text("id"))] = entry
		}
		first, graph := len(p.Tasks), false
		for _, path := range paths {
			file, text, err := reader.read(path)
			if err != nil {
				return err
			}
			front, err := readFront(path, text, gatedExample)
			if err != nil {
				return err
			}
			fields, body := front.jsonObject, front.body()
			id := gatedLocalID(file)
			fields.members = slices.Concat(listed[id].members, fields.members)
			t := gatedTask(fields, body, path, root)
			t.Phase, t.Line = len(p.Phases), gatedLine(text, "depends_on")
			if goal := phase.fields.text("objective", "description"); goal != "" {
				t.Guidance = jsonParagraphs(t.Guidance, "The goal of this phase: "+goal)
			}
			// Aliases and the phase's goal make a task larger than its file.
			if err := reader.count(path, int64(max(len(fields.Raw)-2*front.bodyAt, 0)+len(t.Guidance))); err != nil {
				return err
			}
			if t.Skipped {
				p.Warnings = append(p.Warnings, id+" is set aside, so it is skipped")
			}
			for _, name := range []string{id, gatedStem(path), filepath.Base(path)} {
				names["/"+gatedKey(name)] = len(p.Tasks)
				for _, scope := range phase.names {
					names[scope+"/"+gatedKey(name)], names["/"+gatedKey(scope+"-"+name)] = len(p.Tasks), len(p.Tasks)
				}
			}
			graph = graph || fields.find("dependson") >= 0
			p.Sources, p.Tasks, scopes = append(p.Sources, file), append(p.Tasks, t), append(scopes, phase.names[0])
		}
		for i := range p.Tasks[first:] {
			if !graph {
				p.Tasks[first+i].Stage = i
			}
		}
		p.Phases = append(p.Phases, gatedGate(p, phase, root))
	}
	return gatedLink(p, phases, names, scopes)
}

// gatedLink gives tasks their ids, and turns what they depend on into ids. Load reports what is left unknown.
func gatedLink(p *Plan, phases []gatedPhase, names map[string]int, scopes []string) error {
	// place counts the phases from 1.
	ids, place := gatedIDs(p.Sources), map[string]int{}
	for n, phase := range phases {
		for _, name := range phase.names {
			place[name] = n + 1
		}
	}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.ID = ids[t.Source]
		for n, name := range t.DependsOn {
			key := gatedKey(name)
			j, known := names[scopes[i]+"/"+key]
			if !known {
				j, known = names["/"+key]
			}
			if known {
				t.DependsOn[n] = ids[p.Tasks[j].Source]
			} else if place[key] > place[scopes[i]] {
				return jsonFault(t.Source, t.Line, gatedExample, "it depends on the phase %q, which comes later: "+
					"name that in the depends_on of its own phase.yaml", name)
			} else if place[key] > 0 {
				t.DependsOn[n] = "" // Every task already waits for the phases before its own.
			}
		}
		t.DependsOn = jsonUnique(t.DependsOn)
	}
	return nil
}

func gatedTask(fields jsonObject, body, path, root string) Task {
	scope, files, acceptance := jsonObjectOf(fields.get("scope")), jsonObjectOf(fields.get("files")),
		jsonObjectOf(fields.get("acceptance"))
	t := Task{
		OwnID:     true,
		Title:     jsonTitle(fields.text("title", "name"), jsonHeadingOf(body), gatedStem(path)),
		DependsOn: jsonIDs(fields.items("dependson", "dependencies", "blockedby")),
		Body:      jsonParagraphs(body, jsonOthers(fields, gatedFields)),
		Concern:   fields.text("role"),
		Pointers:  slices.Concat(fields.texts("contextfiles"), scope.texts("read"), files.texts("read")),
		Source:    path,
	}
	t.Skipped = jsonSetAside(t.Title, fields.text("status"))
	if t.Concern != "" {
		t.Guidance = "Your role on this task: " + t.Concern + "."
		plan := filepath.Dir(filepath.Dir(filepath.Dir(filepath.Dir(path))))
		for _, dir := range []string{filepath.Join(plan, "roles"), filepath.Join(root, ".claude", "agents")} {
			if role := filepath.Join(dir, Slug(t.Concern)+".md"); disk.Exists(role) {
				t.Pointers = append(t.Pointers, role)
			}
		}
	}
	named := fields.texts("files", "filestomodify", "filestocreate", "scope")
	for _, item := range jsonItems(fields.get("files")) {
		named = append(named, jsonObjectOf(item).texts("path", "create", "modify", "delete")...)
	}
	t.Files = jsonPaths(append(named, scope.texts("files", "create", "modify", "delete")...))
	if t.Files == nil {
		t.Files = jsonListedFiles(jsonSection(body, jsonFilesHeading))
	}
	list := fields.get("acceptancecriteria", "criteria", "acceptance")
	if list.IsObject() {
		list = jsonObjectOf(list).get("usercriteria", "criteria")
	}
	t.Criteria = jsonCriteria(jsonItems(list))
	if t.Criteria == nil {
		t.addCriteria(jsonSection(body, jsonCriteriaHeading))
	}
	commands, prose := jsonCommands(append(acceptance.items("verifycommands"), fields.items("verifycommands")...))
	t.commands, t.Criteria = append(t.commands, commands...), append(t.Criteria, prose...)
	t.addVerification(body)
	return t
}
