package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Prompt is what an agent was told, or with no Iteration would be.
type Prompt struct {
	Task      string `json:"task"`
	Iteration int    `json:"iteration"`
	Text      string `json:"text"`
}

// Prompt returns the latest prompt of a LogName, or the one that a task's first launch would get. With "" it takes the
// latest implementer's, or else the first open task's.
func (f *Feature) Prompt(ctx context.Context, name string) (Prompt, error) {
	manager := &workspace.Manager{Home: f.client.home, Env: f.client.env}
	w, err := manager.Open(f.Claim.Ref)
	if err != nil {
		return Prompt{}, err
	}
	defer manager.Forget(f.Claim.Ref)
	if w.Spec == nil {
		return Prompt{}, f.stillOpening()
	}
	for _, launch := range slices.Backward(w.Journal.Feature().Launches) {
		if launch.Task == name || name == "" && launch.Role == store.Implement {
			text, err := os.ReadFile(filepath.Join(launch.Job, agent.PromptFile))
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("the prompt of %s is gone: `pawl clean` removes prompts and logs", launch.Task)
			}
			return Prompt{Task: launch.Task, Iteration: launch.Iteration, Text: string(text)}, err
		}
	}
	if name == "" {
		open := slices.IndexFunc(w.Spec.Plan.Tasks, func(t plan.Task) bool { return !t.Done && !t.Skipped && !w.Journal.Of(t.ID).Done() })
		if open < 0 {
			return Prompt{}, errors.New("no agent has run, and no task is open; name a task to see what it would be told")
		}
		name = w.Spec.Plan.Tasks[open].ID
	}
	text, err := task.Preview(ctx, w, name)
	return Prompt{Task: name, Text: text}, err
}
