package plan

import (
	"cmp"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

const prdExample = `{"userStories": [
  {"id": "US-001", "title": "Add a health endpoint", "acceptanceCriteria": ["GET /health gives 200"],
   "priority": 1, "passes": false}
]}`

// prdFields are the keys of a story that pawl reads. The others go in the task's text.
const prdFields = "id storyid title name description acceptancecriteria criteria acceptance priority dependson " +
	"dependencies blockedby passes completed done complete passed passing status notes completionnotes " +
	"testcommand testcommands files"

func prdFormat() format {
	return format{name: "prd", sniff: prdSniff, read: prdRead, render: prdRender}
}

var prdListKey = regexp.MustCompile(`(?i)"(user_?)?stories"\s*:\s*\[`)

func prdSniff(in input) int {
	switch {
	case !looksLikeJSON(in):
		return 0
	case prdListKey.MatchString(in.text):
		return 95
	}
	// Any other JSON is best told what a prd looks like.
	return 1
}

// prdStories returns a file's stories in running order, which is the order of its tasks.
func prdStories(path, text string) (*jsonDoc, []jsonObject, error) {
	doc, err := jsonParse(path, text, 1, prdExample)
	if err != nil {
		return nil, nil, err
	}
	list := doc.root
	if !list.IsArray() {
		list = jsonObjectOf(doc.root).get("userstories", "stories")
	}
	items := jsonItems(list)
	if !list.IsArray() || len(items) == 0 {
		return nil, nil, doc.fault(list, `no tasks: a prd needs a "userStories" list with a story in it`)
	}
	if len(items) > maxTasks {
		return nil, nil, errTooManyTasks(path, len(items))
	}
	type ranked struct {
		story jsonObject
		rank  float64
	}
	all := make([]ranked, len(items))
	for i, item := range items {
		story := jsonObjectOf(item)
		if story.text("title", "name", "description", "id", "storyid") == "" {
			return nil, nil, doc.fault(item, `a story must be an object with a "title"`)
		}
		if flag := story.get("passes"); !slices.Contains([]string{"", "true", "false", "0", "1"},
			strings.ToLower(flag.String())) {
			return nil, nil, doc.fault(flag, `"passes" is %s, but must be true or false`, flag.Raw)
		}
		all[i] = ranked{story, prdRank(story.get("priority"))}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	stories := make([]jsonObject, len(all))
	for i := range all {
		stories[i] = all[i].story
	}
	return doc, stories, nil
}

var prdNumber = regexp.MustCompile(`\d+(\.\d+)?`)

// prdRank reads 2, "2", "P2-Medium" or "medium". A story with no priority comes last.
func prdRank(priority gjson.Result) float64 {
	if priority.Type == gjson.Number {
		return priority.Num
	}
	if rank, err := strconv.ParseFloat(prdNumber.FindString(priority.Str), 64); err == nil {
		return rank
	}
	for rank, words := range []string{"critical urgent highest", "high must", "medium normal should", "low could",
		"lowest"} {
		if slices.Contains(strings.Fields(words), strings.ToLower(strings.TrimSpace(priority.Str))) {
			return float64(rank)
		}
	}
	return math.Inf(1)
}

// prdFlag is the key that says whether a story is done, or "" where only its status does.
func prdFlag(story jsonObject) string {
	for _, key := range []string{"passes", "completed", "done", "complete", "passed", "passing"} {
		if value := story.get(key); value.IsBool() || key == "passes" && value.Exists() {
			return key
		}
	}
	return ""
}

func prdStatusDone(story jsonObject) bool {
	return slices.Contains([]string{"done", "complete", "completed", "closed", "passed"},
		jsonName(story.text("status")))
}

func prdDone(story jsonObject) bool {
	if key := prdFlag(story); key != "" {
		return story.get(key).Bool()
	}
	return prdStatusDone(story)
}

var prdDependencyKeys = []string{"dependson", "dependencies", "blockedby"}

func prdCriteria(story jsonObject) []gjson.Result {
	return story.items("acceptancecriteria", "criteria", "acceptance")
}

func prdRead(in input) (*Plan, error) {
	source := File{Path: in.path, Data: in.data}
	doc, stories, err := prdStories(source.Path, in.text)
	if err != nil {
		return nil, err
	}
	root := jsonObjectOf(doc.root)
	p := &Plan{
		Title:    jsonTitle(root.text("project", "projectname", "name", "title")),
		Overview: root.text("description", "projectdescription", "overview"),
		Phases:   []Phase{{Name: "Stories"}},
		Sources:  []File{source},
	}
	if branch := root.text("branchname"); branch != "" {
		p.Name = Slug(path.Base(branch))
	}
	var gates []Criterion
	p.commands, gates = jsonCommands(root.items("qualitygates", "testcommands"))
	var unused []string
	for _, c := range gates {
		p.commands = append(p.commands, c.commands...)
		if c.commands == nil {
			unused = append(unused, "this quality gate is no command, so nothing checks it: "+textutil.Cut(c.Text, 60))
		}
	}
	p.Warnings = firstWarnings(unused, "such gates")
	if log := filepath.Join(filepath.Dir(source.Path), "progress.txt"); disk.Exists(log) {
		p.Pointers = []string{log}
	}
	graph := slices.ContainsFunc(stories, func(story jsonObject) bool { return story.find(prdDependencyKeys...) >= 0 })
	for i, story := range stories {
		t := prdTask(story)
		t.Source, t.Line, t.Priority = source.Path, doc.line(story.Result), i
		if i > 0 && prdRank(story.get("priority")) == prdRank(stories[i-1].get("priority")) {
			t.Priority = p.Tasks[i-1].Priority // among equals, the scheduler picks the longest chain
		}
		if !graph {
			t.Stage = i
		}
		if t.Skipped {
			p.Warnings = append(p.Warnings, "line "+strconv.Itoa(t.Line)+": "+strconv.Quote(t.Title)+" is set "+
				"aside, so it is skipped")
		}
		p.Tasks = append(p.Tasks, t)
	}
	return p, nil
}

var prdOutcome = regexp.MustCompile(`(?i)\S (passes|succeeds|exits (with )?(0|zero))\W*$`)

func prdTask(story jsonObject) Task {
	id, description := story.text("id", "storyid"), story.text("description")
	commands, prose := jsonCommands(story.items("testcommands", "testcommand"))
	t := Task{
		ID:        jsonID(id),
		OwnID:     id != "",
		Title:     jsonTitle(story.text("title", "name"), description, id),
		DependsOn: jsonIDs(story.items(prdDependencyKeys...)),
		Done:      prdDone(story),
		Body:      jsonParagraphs(description, jsonOthers(story, prdFields)),
		Criteria:  append(jsonCriteria(prdCriteria(story)), prose...),
		Notes:     jsonParagraphs(story.text("notes"), story.text("completionnotes")),
	}
	t.Skipped = !t.Done && jsonSetAside(t.Title, story.text("status"))
	t.commands = commands
	named := []string{t.Title, description}
	for _, c := range t.Criteria {
		// Naming a script as what must pass is no licence to edit it.
		if c.commands == nil && !prdOutcome.MatchString(c.Text) {
			named = append(named, c.Text)
		}
	}
	t.Files = jsonUnique(append(jsonPaths(story.texts("files")), filesIn(strings.Join(named, "\n"))...))
	return t
}
