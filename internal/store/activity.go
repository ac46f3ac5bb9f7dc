package store

import (
	"encoding/json"
	"os"
	"time"

	"github.com/pawl/pawl/internal/disk"
)

// LastActivity is the latest thing that happened in a worktree. It changes too often for history.
type LastActivity struct {
	Task string    `json:"task"`
	Text string    `json:"text"`
	Time time.Time `json:"time"`
}

// LastActivity returns the latest activity in the worktree with this name.
func (f Folder) LastActivity(worktree string) (LastActivity, bool) {
	activity, found, _ := disk.Load[LastActivity](f.Worktree(worktree) + ".glimpse")
	return activity, found
}

// Show records a worktree's latest activity. It is for display, so it is not synced and may fail unnoticed.
func (f Folder) Show(worktree, task, text string) {
	path := f.Worktree(worktree) + ".glimpse"
	data, _ := json.Marshal(LastActivity{Task: task, Text: text, Time: time.Now()})
	if os.WriteFile(path+".new", data, 0o600) == nil {
		_ = os.Rename(path+".new", path)
	}
}
