package plan

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

const gatedExample = `plan.yaml:                   phases: [api, web]
phases/web/phase.yaml:       depends_on: [api]
phases/web/tasks/login.md:   ---
                             role: frontend
                             verify_commands: [npm test]
                             ---
                             # Add the login page`

func gatedFormat() format {
	return format{name: "gated", sniff: gatedSniff, read: gatedRead, render: gatedRender}
}

var gatedPhasesKey = regexp.MustCompile(`(?m)^phases\s*:`)

func gatedSniff(in input) int {
	isYAML := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(in.path))
	if in.dir && disk.Exists(yamlFile(in.path, "plan")) || !in.dir && isYAML && gatedPhasesKey.MatchString(in.text) {
		return 101
	}
	return 0
}

// gatedPhase is a phase's folder, and what plan.yaml and its own phase.yaml say of it.
type gatedPhase struct {
	dir string
	// names are those by which the plan may refer to it.
	names  []string
	fields jsonObject
}

func gatedRead(in input) (*Plan, error) {
	dir, path := filepath.Dir(in.path), in.path
	if in.dir {
		dir, path = in.path, yamlFile(in.path, "plan")
	}
	reader := new(jsonReader)
	file, text, err := reader.read(path)
	if os.IsNotExist(err) {
		return nil, fmt.Errorf("%s has no plan.yaml\nFor example:\n\n%s", dir, gatedExample)
	} else if err != nil {
		return nil, err
	}
	fields, err := parseYAML(path, text, 1, gatedExample)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Title:    jsonTitle(fields.text("title", "name", "feature"), filepath.Base(dir)),
		Name:     Slug(filepath.Base(dir)),
		Overview: fields.text("description", "overview", "objective", "summary"),
		Implies:  Defaults{Gate: "phase", Lead: true, Teams: int(max(fields.get("numteams").Int(), 0))},
		Sources:  []File{file},
	}
	for _, document := range jsonMarkdown(dir) {
		if name := filepath.Base(document); strings.EqualFold(name, "context.md") {
			p.Context = append(p.Context, document)
		} else if name != gatedStatusName {
			p.Pointers = append(p.Pointers, document)
		}
	}
	phases, err := gatedPhases(p, reader, fields.jsonObject, text)
	if err != nil {
		return nil, err
	}
	if err := gatedTasks(p, reader, phases, cmp.Or(in.options.Root, dir)); err != nil {
		return nil, err
	}
	if len(p.Tasks) == 0 {
		return nil, jsonFault(path, 1, gatedExample, "no tasks: no phase has a Markdown file in its tasks folder")
	}
	p.Warnings = firstWarnings(distinct(p.Warnings), "warnings")
	return p, gatedResume(p)
}

// gatedLine returns the first line of a text that has a word on it.
func gatedLine(text, word string) int {
	return strings.Count(text[:max(strings.Index(text, word), 0)], "\n") + 1
}

// gatedListed returns the entries of `phases`, which may be names, objects or a mapping, as objects.
func gatedListed(list gjson.Result) []jsonObject {
	named := func(name string, rest gjson.Result) jsonObject {
		o := jsonObjectOf(gjson.Parse(`{"id":` + jsonQuote(name) + `}`))
		o.members = append(o.members, jsonObjectOf(rest).members...)
		return o
	}
	var entries []jsonObject
	for _, m := range jsonObjectOf(list).members {
		entries = append(entries, named(m.key.Str, m.value))
	}
	for _, item := range jsonItems(list) {
		if !item.IsObject() {
			entries = append(entries, named(jsonText(item), gjson.Result{}))
		} else if list.IsArray() {
			entries = append(entries, jsonObjectOf(item))
		}
	}
	return entries
}

var gatedNumbered = regexp.MustCompile(`^(phase-?)?\d+[-_.]`)

func gatedKey(name string) string { return strings.ToLower(Slug(name)) }

// gatedPhases returns the phases in running order.
func gatedPhases(p *Plan, reader *jsonReader, plan jsonObject, text string) ([]gatedPhase, error) {
	path := p.Sources[0].Path
	folders := jsonFolders(filepath.Join(filepath.Dir(path), "phases"))
	byName := map[string]string{}
	for _, folder := range folders {
		byName[gatedNumbered.ReplaceAllString(gatedKey(filepath.Base(folder)), "")] = folder
	}
	entries := gatedListed(plan.get("phases"))
	for _, folder := range folders {
		byName[gatedKey(filepath.Base(folder))] = folder
		if plan.get("phases").Type == gjson.Null {
			entries = append(entries, gatedListed(gjson.Parse(jsonQuote(filepath.Base(folder))))...)
		}
	}
	var phases []gatedPhase
	used := map[string]bool{}
	for _, entry := range entries {
		var phase gatedPhase
		names := entry.texts("dir", "path", "folder", "id", "slug", "name", "title")
		for _, name := range names {
			key := gatedKey(filepath.Base(strings.TrimSuffix(name, "/phase.yaml")))
			phase.dir, phase.names = cmp.Or(phase.dir, byName[key]), append(phase.names, key)
		}
		if name := cmp.Or(names...); phase.dir == "" {
			return nil, jsonFault(path, gatedLine(text, name), gatedExample,
				`the phase "%s" has no folder under phases/`, name)
		} else if used[phase.dir] {
			return nil, jsonFault(path, gatedLine(text, name), gatedExample, `duplicate phase "%s": list it once`, name)
		}
		used[phase.dir] = true
		file, own, err := reader.read(yamlFile(phase.dir, "phase"))
		if err == nil {
			p.Sources = append(p.Sources, file)
			var fields yamlMapping
			fields, err = parseYAML(file.Path, own, 1, gatedExample)
			phase.fields = fields.jsonObject
		}
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		}
		for _, name := range append(phase.fields.texts("id", "name"), filepath.Base(phase.dir)) {
			phase.names = append(phase.names, gatedKey(name))
		}
		phase.fields.members = slices.Concat(entry.members, phase.fields.members)
		phases = append(phases, phase)
	}
	for _, folder := range folders {
		if !used[folder] {
			p.Warnings = append(p.Warnings, "phases/"+filepath.Base(folder)+" is not listed in plan.yaml, so it is "+
				"not run")
		}
	}
	return gatedOrder(p, phases)
}

// gatedOrder keeps the listed order, but moves a phase after those that it depends on.
func gatedOrder(p *Plan, phases []gatedPhase) ([]gatedPhase, error) {
	index := map[string]int{}
	for i, phase := range phases {
		for _, name := range phase.names {
			index[name] = i
		}
	}
	fault := func(phase gatedPhase, message, name string) error {
		source := p.Sources[max(slices.IndexFunc(p.Sources,
			func(f File) bool { return filepath.Dir(f.Path) == phase.dir }), 0)]
		text := textutil.Decode(source.Data)
		return jsonFault(source.Path, gatedLine(text, name), gatedExample, message, name)
	}
	var ordered []gatedPhase
	entered, placed := make([]bool, len(phases)), make([]bool, len(phases))
	var place func(i int) error
	place = func(i int) error {
		if placed[i] {
			return nil
		}
		entered[i] = true
		for _, name := range phases[i].fields.texts("dependson") {
			j, known := index[gatedKey(name)]
			if !known {
				return fault(phases[i], `unknown dependency "%s": name a phase of plan.yaml`, name)
			}
			if entered[j] && !placed[j] {
				return fault(phases[i], `a dependency cycle through the phase "%s": remove one of its edges`, name)
			}
			if err := place(j); err != nil {
				return err
			}
		}
		placed[i], ordered = true, append(ordered, phases[i])
		return nil
	}
	for i := range phases {
		if err := place(i); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// gatedGate returns a phase as its gate needs it.
func gatedGate(p *Plan, phase gatedPhase, root string) Phase {
	out := Phase{Name: jsonTitle(phase.fields.text("title", "name"), filepath.Base(phase.dir))}
	for _, item := range jsonItems(phase.fields.get("usergates")) {
		gate := jsonObjectOf(item)
		what, how := cmp.Or(jsonText(item), gate.text("description", "name")), gate.text("verify")
		if what != "" && how != "" {
			what += " (verify: " + how + ")"
		}
		out.Manual = append(out.Manual, collapseSpaces(cmp.Or(what, how)))
	}
	for _, role := range phase.fields.texts("reviewroles") {
		reviewer := gatedReviewer(role, root)
		warning := fmt.Sprintf("the review role %q is played by the built-in reviewer %s; "+
			"write .pawl/prompts/reviewers/%s.md to define it", role, reviewer, Slug(role))
		if reviewer != Slug(role) {
			p.Warnings = append(p.Warnings, warning)
		}
		out.Review = append(out.Review, reviewer)
	}
	out.Manual, out.Review = jsonUnique(out.Manual), jsonUnique(out.Review)
	return out
}

// gatedReviewer returns the repository's reviewer of that name, or else the nearest built-in one.
func gatedReviewer(role, root string) string {
	if disk.Exists(filepath.Join(root, ".pawl", "prompts", "reviewers", Slug(role)+".md")) {
		return Slug(role)
	}
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool {
			return strings.Contains(strings.ToLower(role),
				part)
		})
	}
	switch {
	case has("secur"):
		return "security"
	case has("test", "qa", "regression"):
		return "tests"
	case has("type"):
		return "types"
	}
	return "code"
}
