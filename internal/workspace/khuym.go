package workspace

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// khuymHandoff is the file from which khuym resumes a bead.
type khuymHandoff struct {
	Bead      string   `json:"bead"`
	Files     []string `json:"files"`
	Done      string   `json:"done"`
	Remaining string   `json:"remaining"`
}

// writeKhuymHandoff keeps the latest handoff of an unfinished bead in the user's checkout, if that uses khuym.
func (f *Feature) writeKhuymHandoff() error {
	path := filepath.Join(f.Spec.Repo, plan.KhuymHandoff)
	if f.Spec.Plan.Format != "beads" || !disk.Exists(filepath.Dir(path)) {
		return nil
	}
	if h := f.openHandoff(); h != nil {
		data, err := json.MarshalIndent(khuymHandoff{h.Task, append([]string{}, h.Files...), h.Done, h.Remaining}, "", "  ")
		if err != nil {
			return err
		}
		return replace([]plan.File{{Path: path, Data: append(data, '\n')}})
	}
	// One that is about other work is not pawl's to remove.
	var left struct {
		Bead string `json:"bead"`
	}
	data, _ := os.ReadFile(path)
	if json.Unmarshal([]byte(textutil.Decode(data)), &left) == nil && f.Journal.Of(left.Bead).Status == store.StatusLanded {
		return os.Remove(path)
	}
	return nil
}

// openHandoff returns the latest handoff of a task that has not ended or been reopened since, or nil.
func (f *Feature) openHandoff() *plan.Handoff {
	for _, returned := range slices.Backward(f.Journal.Feature().Returns) {
		if returned.Handoff == nil {
			continue
		}
		if h := f.Journal.Of(returned.Task); h.Status == store.StatusBlocked || h.Decision.Seq < returned.Seq {
			return returned.Handoff
		}
	}
	return nil
}
