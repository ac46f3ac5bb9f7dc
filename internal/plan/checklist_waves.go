package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// kiroWave is a group of tasks that may run together: a list of ids, or an object that holds one.
type kiroWave struct {
	// Tasks stay raw because ids may be numbers, and 1.10 is not 1.1.
	Tasks []json.RawMessage `json:"tasks"`
}

func (w *kiroWave) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &w.Tasks)
	}
	type fields kiroWave
	return json.Unmarshal(data, (*fields)(w))
}

// followWaves orders the tasks by Kiro's dependency graph, if the plan has one.
func (d *draft) followWaves() error {
	for i, l := range d.lines {
		if l.kind != fenceLine || l.last == 0 || d.taken[i] {
			continue
		}
		code := strings.TrimSpace(d.fenced(i))
		if !strings.HasPrefix(code, "{") || !strings.Contains(code, `"waves"`) {
			continue
		}
		var graph struct {
			Waves []kiroWave `json:"waves"`
		}
		if err := json.Unmarshal([]byte(code), &graph); err != nil {
			if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
				_, cause := jsonCause(code, syntax)
				err = errors.New(cause)
			}
			return fmt.Errorf("%s: line %d: the waves graph cannot be read: %w\nWrite it like this:\n\n    %s",
				d.in.path, i+1, err, `{"waves": [{"id": 0, "tasks": ["1.1"]}, {"id": 1, "tasks": ["1.2", "2.1"]}]}`)
		}
		d.take(i, l.last)
		d.stageWaves(d.wavesOfTasks(i, graph.Waves))
		return nil
	}
	return nil
}

// wavesOfTasks gives each task's wave, counted from 1; 0 is none. A parent's id stands for the rows below it.
func (d *draft) wavesOfTasks(line int, waves []kiroWave) []int {
	var ids []string
	listed := map[string]int{}
	for n, w := range waves {
		for _, raw := range w.Tasks {
			id := strings.TrimRight(strings.Trim(string(raw), `"`), ".*")
			if listed[id] == 0 {
				listed[id], ids = n+1, append(ids, id)
			}
		}
	}
	of, used := make([]int, len(d.plan.Tasks)), map[string]bool{}
	for i, t := range d.plan.Tasks {
		for id := t.ID; id != ""; id = id[:max(0, strings.LastIndexByte(id, '.'))] {
			used[id] = true
			if of[i] == 0 {
				of[i] = listed[id]
			}
		}
	}
	var unknown []string
	for _, id := range ids {
		if !used[id] {
			unknown = append(unknown, id)
		}
	}
	if len(unknown) > 0 {
		d.warn(line, "the waves graph names rows that the plan lacks: %s", textutil.Cut(strings.Join(unknown, ", "), 200))
	}
	return of
}

// stageWaves makes each wave a stage. A task outside the graph, such as a checkpoint, runs alone after all above it.
func (d *draft) stageWaves(waves []int) {
	tasks := d.plan.Tasks
	latest, latestBefore, crosses := 0, 0, false
	for i := range tasks {
		if i > 0 && tasks[i].Phase != tasks[i-1].Phase {
			latestBefore = latest
		}
		if waves[i] == 0 {
			tasks[i].Stage = latest*(len(tasks)+1) + i + 1
			continue
		}
		tasks[i].Stage = waves[i] * (len(tasks) + 1)
		latest, crosses = max(latest, waves[i]), crosses || waves[i] <= latestBefore
	}
	// Headings cannot wait for each other when a wave reaches across them.
	if crosses {
		d.plan.Phases = []Phase{{Name: "Tasks"}}
		for i := range tasks {
			tasks[i].Phase = 0
		}
	}
	sortTasks(tasks)
	renumberStages(tasks)
}
